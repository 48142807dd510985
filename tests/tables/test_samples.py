"""Public files as people saved them. The expected readings come with the samples."""

import numpy as np
import pytest

from probing_gym import Task


def feature(document, name):
    return next(entry for entry in document["features"] if entry["name"] == name)


def warned(document):
    return {(warning["column"], warning["kind"]) for warning in document["warnings"]}


def test_cleveland_has_no_header_and_question_marks(samples, inspect):
    read = inspect(samples / "processed.cleveland.data", "--target", 13, "--positive", ">0")
    assert (read["rows"], len(read["features"]), read["missing"]) == (303, 13, 6)
    assert feature(read, "0")["mean"] == pytest.approx(54.4389, abs=1e-4)
    assert read["target"]["categories"] == {"negative": 164, "positive": 139}


@pytest.mark.parametrize("suffix", ["expense", "group"])
def test_turneys_panel_costs_its_discounted_prices_and_each_fee_once(samples, suffix):
    with pytest.warns(UserWarning, match="took the price list's names"):
        task = Task.from_table(
            samples / "processed.cleveland.data",
            target=13,
            prices=samples / f"heart-disease.{suffix}",
        )
    assert [group.fee for group in task.features.groups] == [2.10, 101.90, 86.30]
    assert task.features.cost(np.ones(13, dtype=bool)) == pytest.approx(323.97)
    assert task.features.cost(task.features.mask(["thal"])) == pytest.approx(102.90)


def test_hcv_loses_its_id_and_is_warned_of_its_blanks(samples, inspect):
    read = inspect(samples / "hcvdat0.csv", "--target", "Category")
    assert (read["rows"], len(read["features"]), read["missing"]) == (615, 12, 31)
    assert list(read["target"]["categories"].values()) == [533, 7, 24, 21, 30]
    assert feature(read, "ALB")["mean"] == pytest.approx(41.6202, abs=1e-4)
    assert [column["name"] for column in read["left_out"]] == ["0"]
    assert ("ALP", "blanks predict the target") in warned(read)


def test_the_algerian_fires_lose_their_titles_and_line_171(samples, inspect):
    read = inspect(samples / "Algerian_forest_fires_dataset_UPDATE.csv", "--target", "Classes")
    assert read["rows"] == 243
    assert feature(read, "Temperature")["mean"] == pytest.approx(32.1523, abs=1e-4)
    assert any("line 171" in note for note in read["notes"])
    assert ("year", "constant") in warned(read)


def test_breast_cancer_is_arff_with_integer_ranges(samples, inspect):
    read = inspect(samples / "breast.w.arff", "--target", "Class")
    assert (read["rows"], len(read["features"]), read["missing"]) == (699, 9, 16)
    assert read["target"]["categories"] == {"benign": 458, "malignant": 241}
    assert feature(read, "Bare_Nuclei")["mean"] == pytest.approx(3.5447, abs=1e-4)
