import json

import pytest
from click.testing import CliRunner

from probing_gym.cli import main


@pytest.fixture
def write(tmp_path):
    def write(content, name="cases.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def inspect():
    """The JSON of `probing-gym inspect`."""

    def inspect(file, *flags):
        result = CliRunner().invoke(main, ["inspect", str(file), *map(str, flags), "--json"])
        assert result.exit_code == 0, result.output or result.exception
        return json.loads(result.stdout)

    return inspect


@pytest.fixture
def refusal():
    """The one message with which `probing-gym inspect` refuses."""

    def refusal(file, *flags):
        result = CliRunner().invoke(main, ["inspect", str(file), *map(str, flags)])
        assert result.exit_code == 2, result.output or result.exception
        assert result.stderr.count("\n") == 1
        return result.stderr

    return refusal
