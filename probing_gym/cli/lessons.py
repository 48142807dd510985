"""`probing-gym lessons`."""

from pathlib import Path

import click

from probing_gym.play.notebooks import write_lessons
from probing_gym.reports.terminal import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Write the four lessons into DIR as notebooks.

    The solutions go into DIR/solutions. A notebook that is already there is kept.
    """
    written = write_lessons(folder)
    for path, is_new in written.items():
        say(f"{'Wrote' if is_new else 'Kept '} {path}")
    if not all(written.values()):
        say("For a fresh copy of a notebook that was kept, move it away and run this again.")
    say("Open them in Jupyter or VS Code, or upload them to Colab.")
