import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from probing_gym.cli import main


@pytest.fixture
def mine(tmp_path):
    """The sample agents as a user's own file, `mine.py`, in the folder where commands run."""
    return Path(shutil.copy(Path(__file__).with_name("sample_agents.py"), tmp_path / "mine.py"))


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder. It is quicker than `command`."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        words = [*line.split(), *map(str, more)]
        if words[0] in ("run", "bench") and "--workers" not in words:
            words += ["--workers", "0"]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return run
