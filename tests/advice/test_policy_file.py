"""Files of version 2: what they need, and what becomes of one whose parts do not fit."""

import contextlib
import json
import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advice.markers import PANEL, PLAN, PRICES, decide
from probing_gym import InputError, load_policy
from probing_gym.advice.policy_file import _checksum

CLEARLY_ILL = dict.fromkeys(PRICES, 3.5) | {"age": 55, "ward": "east"}
ODD = [None, True, -1, 0, 0.5, 3, 10**9, 1e308, math.nan, "", "x", [], [0], [[0]], {}]


def test_the_samples_decide_with_no_extra():
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "sklearn", "torch", "openpyxl"]))
import probing_gym
for file in sys.argv[1:]:
    case, results = probing_gym.load_policy(file).start(), {CLEARLY_ILL}
    while tests := case.next_tests:
        case.tell({{test: results[test] for test in tests}})
    print(case.decision, case.spent)
"""
    printed = subprocess.check_output([sys.executable, "-c", program, PANEL, PLAN], text=True)
    assert printed.splitlines() == ["ill 11.0", "ill 3.0"]


@pytest.mark.parametrize("file", [PANEL, PLAN], ids=["panel", "plan"])
def test_saving_again_decides_alike_and_replaces_only_a_policy(file, tmp_path):
    policy, copy = load_policy(file), tmp_path / "copy.json"
    policy.save(copy)
    policy.save(copy)
    options = {"unavailable": "marker", "substitute": True}
    first, second = (decide(each, CLEARLY_ILL, **options) for each in (policy, load_policy(copy)))
    assert (first.chances, first.notes) == (second.chances, second.notes)
    copy.write_text("my own", "utf-8")
    with pytest.raises(InputError, match="would overwrite"):
        policy.save(copy)
    assert copy.read_text("utf-8") == "my own"


def forge(file, path, value, folder):
    """The file with one value changed, and a checksum to match."""
    content = part = json.loads(file.read_text("utf-8"))
    del content["sha256"]
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    forged = folder / "forged.json"
    forged.write_text(json.dumps(content | {"sha256": _checksum(content)}), "utf-8")
    return forged


def places(part, path=()):
    """The path of each value, and of the first two entries of each list."""
    keys = part if isinstance(part, dict) else range(min(len(part), 2))
    for key in keys:
        yield (*path, key)
        if isinstance(part[key], dict | list):
            yield from places(part[key], (*path, key))


PLACES = [(file, path) for file in (PANEL, PLAN) for path in places(json.loads(file.read_bytes()))]


@pytest.mark.parametrize(
    ("file", "path", "value"),
    [
        (PANEL, ("version",), 0),
        (PANEL, ("prices", 1), -3),
        (PANEL, ("root", "tests", 0), -1),
        (PANEL, ("root", "model", "bias"), [0]),
        (PANEL, ("root", "model", "covariance", 0, 0), -1e-3),
        (PANEL, ("root", "model", "terms", 0), [1] * 40),
        (PANEL, ("root", "substitutions", 0, "added"), [7]),
        (PANEL, ("stakes", "deciding"), [[0, 1]]),
        (PLAN, ("plan", "encoding", 1, "scale"), 0),
        (PLAN, ("plan", "companions"), []),
        (PLAN, ("plan", "planner", "worth", "hidden"), [10**9]),
        (PLAN, ("plan", "planner", "ensemble", "temperature"), 0),
    ],
)
def test_parts_that_do_not_fit_are_refused_whatever_the_checksum(file, path, value, tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load_policy(forge(file, path, value, tmp_path))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=80, deadline=None, derandomize=True)
@given(place=st.sampled_from(PLACES), value=st.sampled_from(ODD))
def test_a_forged_file_is_refused_or_decides(place, value, tmp_path_factory):
    with contextlib.suppress(InputError):
        policy = load_policy(forge(*place, value, tmp_path_factory.getbasetemp()))
        results = dict(zip(policy._names, CLEARLY_ILL.values(), strict=True))
        for lacking in ([], policy.tests[:1]):
            case = decide(policy, results, unavailable=lacking, substitute=True)
            assert case.decision in policy.classes
            assert case.spent >= 0
            assert all(map(math.isfinite, case.chances.values()))
