"""The manual is true: its snippets run, its tables match the code, and it builds."""

import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from games import IDS
from probing_gym.agent import agent_names
from probing_gym.tasks.catalog import PROBING_TASKS, QUERY_TASKS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"(?:<!-- tested by (\S+) -->\n+)?^```(\w*)\n(.*?)^```", re.M | re.S)
NOT_PROGRAMS = {"text", "json", "toml", "csv"}
FILL_IN = runpy.run_path(DOCS / "hooks.py")["on_page_markdown"]


def read(page):
    """A file's text. An environment's page is filled in, as it is when the site is built."""
    return FILL_IN(page.read_text(encoding="utf-8"))


@pytest.mark.skipif(sys.platform == "win32", reason="The commands are written for bash.")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_snippet_runs(page, tmp_path):
    """In order and in one folder. A marked block names the test, or the script, that runs it."""
    program = ["import subprocess"]
    for tested_by, language, code in BLOCK.findall(read(page)):
        if tested_by:
            file, _, name = tested_by.partition("::")
            assert (f"def {name}(" if name else page.name) in read(ROOT / file)
        elif language == "python":
            program.append(code)
        elif language == "sh":
            program.append(f"subprocess.run(['bash', '-ec', {code!r}], check=True)")
        else:
            assert language in NOT_PROGRAMS
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text("\n".join(program), encoding="utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr


def test_the_site_builds_strictly(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def test_the_readmes_links_lead_somewhere():
    links = re.findall(r"\]\(([^)#]+)", read(ROOT / "README.md"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


def page_of(env_id):
    return next(read(page) for page in PAGES if read(page).startswith(f"# {env_id}\n"))


def entries(page, heading):
    """Each row of the section's table: its indices, and its second cell."""
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\d+)(?:-(\d+))? \| (.*?) \|", section, re.M)
    return [(list(range(int(first), int(last or first) + 1)), part) for first, last, part in rows]


@pytest.mark.parametrize("env_id", IDS)
def test_each_environments_page_matches_its_spaces_and_options(env_id):
    env, page = gym.make(env_id).unwrapped, page_of(env_id)
    assert "$" not in page
    for heading, space in (("Action", env.action_space), ("Observation", env.observation_space)):
        listed = [index for indices, _ in entries(page, f"{heading} Space") for index in indices]
        assert listed == list(range(space.shape[0] if space.shape else space.n))
    for indices, part in entries(page, "Observation Space"):
        where = getattr(env.game.layout, part)
        assert indices == (
            list(range(where.start, where.stop)) if type(where) is slice else [where]
        )
    options = list(inspect.signature(type(env).__init__).parameters)[1:]
    assert re.findall(r"^\| `(\w+)` \|", page, re.M) == options


def test_every_task_and_agent_is_named():
    tasks, agents = read(DOCS / "tasks.md"), read(DOCS / "agents.md")
    assert [name for name in {*PROBING_TASKS, *QUERY_TASKS} if f"`{name}`" not in tasks] == []
    assert [
        name for name in agent_names() if f"`{name.removesuffix('-tuned')}`" not in agents
    ] == []


def test_the_colab_cell_holds_numpy_at_the_version_that_is_loaded(tmp_path):
    pytest.importorskip("IPython")
    (cell,) = [code for *_, code in BLOCK.findall(read(DOCS / "index.md")) if "%pip" in code]
    program = (
        "import IPython, numpy; numpy.__version__ = '2.1.3'; shell = IPython.InteractiveShell(); "
        f"shell.system = print; shell.run_cell({cell!r}).raise_error()"
    )
    env = {**os.environ, "IPYTHONDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert "-m pip install './probing-gym.zip[data,teach]' numpy==2.1.3\n" in printed


def test_the_teachers_sample_score_is_what_the_baselines_pay():
    command = [sys.executable, "-m", "probing_gym", "play", "--seed", "7"]
    printed = subprocess.check_output(command, input="well\n" * 15, text=True)
    rows = re.findall(r"^  (?:buy-\w+|thrifty) +\$.*", read(DOCS / "teaching.md"), re.M)
    assert len(rows) == 3
    assert [row for row in rows if row not in printed] == []
