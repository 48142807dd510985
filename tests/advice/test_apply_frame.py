"""`Policy.apply`, on data frames as users have them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from advice.markers import PANEL, PLAN, markers
from probing_gym import InputError, load_policy
from probing_gym.advice.advise import advise

ADDED = ["decision", "chance", "status", "next_tests", "bought", "spent", "notes"]


@pytest.mark.parametrize("file", [PANEL, PLAN], ids=["panel", "plan"])
def test_it_adds_what_the_command_adds_and_leaves_the_frame_alone(file, run, tmp_path):
    frame = markers(60, seed=1, blanks=0.2).set_axis(["b", "a", "a"] * 20)
    before = frame.copy()
    filled = load_policy(file).apply(frame)
    frame.to_csv(tmp_path / "new.csv", index=False)
    printed = pd.read_csv(io.StringIO(run("apply", file, tmp_path / "new.csv").stdout))
    assert list(filled.columns) == list(printed.columns) == [*frame.columns, *ADDED]
    assert filled[ADDED].round(3).to_numpy().tolist() == printed[ADDED].fillna("").values.tolist()
    pd.testing.assert_frame_equal(filled[frame.columns], before)
    filled.iloc[0, 1] = 99.0
    pd.testing.assert_frame_equal(frame, before)


@pytest.fixture(scope="module")
def typed(pose):
    """y is the days since 2020, plus the count, plus 10 if flagged, plus 20 in the east."""
    rng = np.random.default_rng(0)
    days, count, flag, side = rng.integers([30, 30, 2, 3], size=(300, 4)).T
    columns = {
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        "7": count,
        "flag": flag == 1,
        "ward": np.array(["north", "south", "east"])[side],
        "y": days + count + 10 * flag + 20 * (side == 2),
    }
    return advise(pose(columns, 100), holdout=0.3).policy("panel")


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype(object).where(frame.notna(), pd.NA),
        lambda frame: frame.astype("string"),
        lambda frame: frame.assign(seen=frame["seen"].dt.date),
        lambda frame: frame.assign(seen=frame["seen"].dt.tz_localize("Asia/Tokyo")),
        lambda frame: frame.astype({7: "float32"}).rename(columns={"ward": " WARD "}),
        lambda frame: frame.set_index(["ward", "flag"]),
        lambda frame: pd.concat([frame, *[pd.Series([[1], {}], name="other")] * 2], axis=1),
    ],
)
def test_every_dtype_reads_alike(convert, typed):
    columns = {"seen": [pd.Timestamp("2020-01-11"), pd.NaT], 7: [5, np.nan]}
    frame = convert(pd.DataFrame(columns | {"flag": [True, None], "ward": ["east", None]}))
    filled = typed.apply(frame)
    assert filled.index.equals(frame.index)
    assert filled["decision"].iloc[0] == pytest.approx(10 + 5 + 10 + 20, abs=0.1)
    assert filled["next_tests"].tolist() == ["", "seen, 7, flag, ward"]


def test_answers_take_no_column_of_the_users_and_replace_earlier_ones():
    policy, frame = load_policy(PANEL), markers(3, seed=1).assign(notes="my own")
    filled = policy.apply(frame)
    assert list(filled.columns) == [*frame.columns, *(f"policy_{name}" for name in ADDED)]
    pd.testing.assert_frame_equal(policy.apply(filled), filled)


def test_no_rows_give_no_rows():
    filled = load_policy(PLAN).apply(markers(5, seed=1)[:0])
    assert (len(filled), list(filled.columns[-7:])) == (0, ADDED)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        ({"age": [50]}, {}, "Give a pandas data frame"),
        (pd.DataFrame({"height": [1]}), {}, "none of the policy's columns"),
        (pd.DataFrame([[1, 2]], columns=["age", "age"]), {}, "several columns named 'age'"),
        (pd.DataFrame({"age": [50, "old"], "marker": ["high", 1]}), {}, "row 0: marker is 'high'"),
        (pd.DataFrame({"age": [50]}), {"unavailable": "markr"}, "Did you mean 'marker'"),
        (pd.DataFrame({"age": [50]}), {"substitute": "twin"}, "True or False"),
    ],
)
def test_bad_input_is_named(frame, options, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_policy(PANEL).apply(frame, **options)
    assert "--" not in str(refusal.value)


def test_a_version_1_policy_fills_a_frame():
    policy = load_policy(Path(__file__).with_name("version-1.policy.json"))
    frame = pd.DataFrame({"age": [61], "examination": ["chest pain"], "troponin": ["raised"]})
    assert policy.apply(frame).loc[0, ["decision", "spent"]].tolist() == ["ill", 65]
