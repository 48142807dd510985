from unittest import mock

import pytest

from probing_gym.cli.common import read_pairs
from probing_gym.files import write_whole
from probing_gym.text import money, number, printable, spreadsheet_text


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.033349, "0.0333"), (2_680.4, "2,680"), (-1.256, "-1.26"), (0, "0"), (2e-9, "2.00e-09")],
)
def test_numbers_keep_three_digits(value, text):
    assert number(value) == text


def test_money_is_in_cents_where_they_show_it_and_has_no_negative_zero():
    assert [money(value, "$") for value in (1_234.5, -2, 0.004, 0.3 - (0.1 + 0.2))] == [
        "$1,234.50",
        "-$2.00",
        "$0.00400",
        "$0.00",
    ]


def test_users_text_stays_text():
    assert printable("a\x1b[31m\nb\u202eé") == "a\\x1b[31m\\nb\\u202eé"
    assert [spreadsheet_text(cell) for cell in ("=1+1", " @a", "a=1")] == ["'=1+1", "' @a", "a=1"]


def test_settings_are_read_as_json_numbers_or_text():
    pairs = ["label-price=0.5", "prices=1,.5", "reward=dense", 'task_options={"d": 4}']
    expected = {"label_price": 0.5, "prices": [1, 0.5], "reward": "dense", "task_options": {"d": 4}}
    assert read_pairs("--set", pairs) == expected


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "folder" / "file.txt"
    write_whole(path, "é")
    with mock.patch("os.fsync", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        write_whole(path, "new")
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"\xc3\xa9")]
