"""Every notebook runs in a real kernel, and its cells show what its prose claims."""

import ast
import importlib.util
import json
import re
import sys

import pytest
from click.testing import CliRunner

import probing_gym
from probing_gym.cli import main

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("jupytext")

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "pandas", "sklearn", "river"]))
"""

# What the prose says, and then what the solutions say, as checks on the notebook's own variables.
CLAIMS = {
    1: (
        """
cost = {name: result.cost_per_round.mean for name, result in doctors.items()}
assert cost["Guesser"] > cost["Thorough"]
assert abs(cost["Thorough"] - cost["Careful"] - 34) < 1e-6
assert all(abs(share - 0.45) < 0.03 for share in ill_share.values())
""",
        """
assert abs(cost["Clever"] - 80) < 4 and abs(cost["Careful"] - 140) < 6
assert doctors["Clever"].spending["loss"] < doctors["Careful"].spending["loss"]
assert round(break_even) == 155 and gap.low < 0 < gap.high
""",
    ),
    2: (
        """
cost = {name: result.cost_per_round.mean for name, result in results.items()}
assert 0.75 < cost["buy everything"] / cost["buy nothing"] < 0.85
for name in ["elp", "lqdexp3"]:
    assert cost[name] > cost["buy nothing"]
    assert results[name].regret.mean < results[name].runs[0].regret_bound
    assert results[name].regret.mean > 5 * results[name + "-tuned"].regret.mean
def kept(result):
    return [name for name, share in result.bought.items() if share > 0.5]
assert kept(results["lqdexp3-tuned"]) == ["x0", "x2"]
""",
        """
assert results["mine"].difference(results["lqdexp3-tuned"]).high < 0
assert results["mine"].difference(results["elp-tuned"]).high < 0
assert max(drift["mine"].bought.values()) == 0 and kept(drift["curious"]) == ["x1", "x3"]
assert drift["curious"].difference(drift["mine"]).high < 0
assert abs(cost["curious"] - cost["mine"] - 0.01) < 0.002
""",
    ),
    3: (
        """
assert counts[np.argmin(regret_by_count)] == 30
assert abs(slope(horizons, free) - 1 / 2) < 0.08 and abs(slope(horizons, dear) - 2 / 3) < 0.08
full, scarce = by_budget.values()
assert 15 < full[0] < 50 and max(full[-2:]) < 5
assert scarce[budgets.index(45)] > 2 * full[0] and 0.5 < scarce[budgets.index(160)] / full[0] < 2
""",
        """
assert np.allclose(measured, [regret_factor, labels_factor], rtol=0.25)
assert round(400 * saved_by_a_query) == 110 and abs(with_queries + 110) < 20
""",
    ),
    4: (
        """
ppo, rival = (result.regret.mean for result in headline.values())
assert ppo < rival / 3 and len(episode_costs) * 64 == 16_384
assert elsewhere["trained PPO"].difference(elsewhere["buy-nothing"]).low > 0
assert elsewhere["lqdexp3-tuned"].regret.mean < 1.5 * rival
assert online["ppo"].difference(online["lqdexp3-tuned"]).low > 0
assert online["ppo-buyer"].regret.mean < min(online["ppo"].regret.mean / 3, 1.5 * rival)
""",
        """
assert 1_500 < training_regret < 5_000 and 60 < training_regret / rival < 200
assert all(abs(result.cost_per_round.mean - 0.033) < 0.004 for result in rematch.values())
""",
    ),
}


def write(folder):
    return CliRunner().invoke(main, ["lessons", str(folder)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("lessons") / "my class"
    assert write(made).exit_code == 0
    return made


def read(folder, lesson):
    (path,) = folder.glob(f"{lesson}-*.ipynb")
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return notebook


@pytest.mark.parametrize("lesson", CLAIMS)
def test_a_lesson_runs_as_handed_out_and_solved_and_shows_what_it_claims(folder, lesson):
    from nbclient import NotebookClient

    if lesson == 4 and not importlib.util.find_spec("stable_baselines3"):
        pytest.skip("Lesson 4 needs the rl extra.")
    notebook, solved = read(folder, lesson), read(folder / "solutions", lesson)
    # Up to the first exercise the two copies are the same, so that part runs once.
    pairs = zip(notebook.cells, solved.cells, strict=False)
    first = [one.source == other.source for one, other in pairs].index(False)
    again = solved.cells[first:]
    if lesson == 4:  # Its slow races depend on no exercise, so they too run once.
        again = [cell for cell in again if cell.metadata.get("tags") or "check(" in cell.source]
    code = nbformat.v4.new_code_cell
    notebook.cells = [
        code(WITHOUT_EXTRAS if lesson < 4 else ""),
        *notebook.cells,
        code(CLAIMS[lesson][0]),
        *again,
        code("".join(CLAIMS[lesson])),
    ]
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute()
    printed = [out.get("text", "") for cell in notebook.cells for out in cell.get("outputs", [])]
    verdicts = re.findall(r"^(Not yet|Right)\. ", "".join(printed), re.MULTILINE)
    assert verdicts == ["Not yet", "Not yet", "Right", "Right"]
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        assert not [output.text for output in outputs if output.get("name") == "stderr"]
        if cell.cell_type == "code" and ("plots." in cell.source or "plt.show" in cell.source):
            assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


@pytest.mark.parametrize("lesson", CLAIMS)
def test_the_solutions_are_apart_from_the_exercises(folder, lesson):
    handed_out, solved = (json.dumps(read(at, lesson)) for at in (folder, folder / "solutions"))
    assert handed_out.count("# Your turn") == solved.count("**Solution.**") == 2
    assert "**Solution.**" not in handed_out
    assert "# Your turn" not in solved


@pytest.mark.parametrize("lesson", CLAIMS)
def test_a_lesson_uses_only_public_names(folder, lesson):
    cells = read(folder / "solutions", lesson).cells
    code = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    modules = {"probing_gym": [*probing_gym.__all__, "plots"]}
    modules |= {"probing_gym.play": ["check", "play"], "probing_gym.sb3": ["make_vec_env"]}
    for node in ast.walk(code):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("probing_"):
            assert {name.name for name in node.names} <= set(modules[node.module])
        if isinstance(node, ast.Attribute):
            assert node.attr in ("__name__", "__init__") or node.attr[0] != "_"
            assert ast.unparse(node.value) != "probing_gym" or node.attr in probing_gym.__all__


def test_a_students_work_is_kept_and_a_missing_notebook_comes_back(tmp_path):
    write(tmp_path)
    worked, lost, *_ = sorted(tmp_path.glob("*.ipynb"))
    worked.write_text("my answers", encoding="utf-8")
    lost.unlink()
    printed = write(tmp_path).stdout
    assert worked.read_text(encoding="utf-8") == "my answers"
    assert f"Kept  {worked}" in printed
    assert f"Wrote {lost}" in printed
    assert len(list(tmp_path.rglob("*.ipynb"))) == 8
    assert "873" in next((tmp_path / "solutions").glob("0-*.html")).read_text(encoding="utf-8")
    assert "873" not in next(tmp_path.glob("0-*.html")).read_text(encoding="utf-8")


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "notes").write_text("mine", encoding="utf-8")
    result = write(tmp_path / "notes")
    assert result.exit_code == 2
    assert "is a file" in result.stderr


def test_without_the_extra_the_command_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupytext", None)
    result = write(tmp_path / "lessons")
    assert result.exit_code == 2
    assert "'teach' extra" in result.stderr
    assert '".[teach]"' in result.stderr
    assert '"probing-gym[teach]"' in result.stderr
    assert not (tmp_path / "lessons").exists()
