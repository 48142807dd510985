"""The lessons, which are kept as Markdown, written out as notebooks.

A cell tagged "exercise" is the student's to fill in. The cells tagged "solution" take its
place in the teacher's copy.
"""

from importlib.resources import files
from pathlib import Path

from probing_gym.errors import InputError, require
from probing_gym.files import write_whole

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_lessons(folder: Path) -> dict[Path, bool]:
    """Write the notebooks that `folder` lacks. Returns each path, and whether it was written."""
    require("teach", "Writing the lessons", "jupytext")
    for needed in (folder, folder / "solutions"):
        if needed.exists() and not needed.is_dir():
            raise InputError(f"{needed} is a file. Give another folder for the lessons.")
    sources = sorted((files(__package__) / "lessons").iterdir(), key=lambda source: source.name)
    written = {}
    for place, left_out in ((folder, "solution"), (folder / "solutions", "exercise")):
        for source in sources:
            if not source.name.endswith(".md"):
                continue
            path = place / Path(source.name).with_suffix(".ipynb")
            written[path] = not path.exists()
            if written[path]:
                write_whole(path, _notebook(source.read_text(encoding="utf-8"), left_out))
    return written


def _notebook(markdown: str, left_out: str) -> str:
    import jupytext

    notebook = jupytext.reads(markdown, fmt="md")
    notebook.cells = [c for c in notebook.cells if left_out not in c.metadata.get("tags", ())]
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return str(jupytext.writes(notebook, fmt="ipynb")) + "\n"
