"""Someone who has only the printed words decides as the policy does."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import probing_gym
from probing_gym.reports.advice_sections import sections
from probing_gym.reports.advice_words import Words

NUMBER = r"-?\d+(?:\.\d+)?"


class Reader:
    """Follows the lines under "The rule", and knows nothing else of the policy."""

    def __init__(self, report):
        section = next(s for s in sections(Words(report.document, full=True)) if s.name == "rule")
        self.text = "\n".join(line.text for line in section.blocks)
        self.steps, self.sums, into = [], {}, None
        for text, _, depth in (line for line in section.blocks if line.style == "step"):
            if named := re.fullmatch("For (.*), add up:", text):
                into = self.sums[named[1]] = []
            elif into is not None:
                into.append(text)
            elif text.startswith(("'", "otherwise")):
                self.steps[-1][1] += f" {text},"
            else:
                self.steps.append([depth, text])

    def follow(self, case):
        """The tests that it orders, and the decision."""
        ordered, reached = set(), -1
        for depth, text in self.steps:
            branch = re.fullmatch(r"If (.*) \(.* of cases\):(.*)", text)
            if depth != reached + 1 or (branch and not self.holds(branch[1], case)):
                continue
            reached, text = depth, branch[2] if branch else text
            if order := re.search("[Oo]rder (.*?)(?:, then|$)", text):
                ordered |= set(re.split(", | and ", order[1]))
            if formula := re.search("[Pp]redict y as (.*)", text):
                return ordered, self.value(formula[1], case)
            if clauses := re.search("[Dd]ecide:? (.*)", text):
                return ordered, self.decide(clauses[1].rstrip(","), case)
        raise AssertionError(f"No line is for {case}.")

    def decide(self, clauses, case):
        if scores := re.findall(r"'(\w+)' has (0|score \w)", clauses):
            return max(scores, key=lambda pair: self.value(pair[1], case))[0]
        for clause in re.split(", (?='|otherwise)", clauses):
            label, conditions = re.fullmatch(
                r"(?:otherwise )?'(\w+)'(?: if (.*))?", clause
            ).groups()
            if conditions is None or self.holds(conditions, case):
                return label
        raise AssertionError(f"No decision for {case}.")

    def holds(self, conditions, case):
        if conditions.endswith(" has no result"):
            return pd.isna(case[conditions.split()[0]])
        for condition in re.split(" and (?!at most)", conditions):
            subject, wanted = condition.split(" is ")
            value = self.value(subject, case)
            ends = dict(re.findall(f"(above|at most) ({NUMBER})", wanted))
            low, high = float(ends.get("above", -math.inf)), float(ends.get("at most", math.inf))
            if not (low < value <= high if ends else str(value) in re.split(", | or ", wanted)):
                return False
        return True

    def value(self, words, case):
        if words in case:
            return case[words]
        lines = self.sums.get(words) or words.replace(" - ", " + -").split(" + ")
        return sum(self.amount(line, dict(case)) for line in lines)

    def amount(self, line, case):
        for name, side, end in re.findall(rf"(\w+) (below|above) ({NUMBER}) counts as", line):
            case[name] = (max if side == "below" else min)(case[name], float(end))
        line, _, conditions = re.sub(r" \(.*\)", "", line).partition(" if ")
        if conditions and not self.holds(conditions, case):
            return 0
        if curve := re.match(r"by (\w+): ", line):
            heights, knots = np.array(re.findall(f"({NUMBER}) at ({NUMBER})", line), float).T
            return np.interp(case[curve[1]], knots, heights)
        weight, *names = line.split(" × ")
        return float(weight) * math.prod(case[name] for name in names)


def cases(outcome, rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    frame["whole"] = rng.integers(20, 120, rows)
    frame["ward"] = rng.choice(["north", "south", "east"], rows)
    return frame.assign(y=outcome(frame, rng.normal(size=rows)))


def ill(mask):
    return np.where(mask, "ill", "well")


def three(f, noise):
    scores = [2 * f.a + noise, 2 * f.b, 1 + 0 * noise]
    return np.array(["red", "green", "blue"])[np.argmax(scores, axis=0)]


SHAPES = {
    "one cut-off": (lambda f, e: ill(f.whole + 3 * e < 50), "'ill' if whole is at most", {}),
    "two cut-offs": (lambda f, e: ill(abs(f.a + e / 9) < 0.6), r"above \S+ and at most", {}),
    "categories": (lambda f, e: ill((f.ward == "east") ^ (e > 1.5)), "'well' if ward is", {}),
    "a cut-off for each category": (
        lambda f, e: ill(f.a + e / 4 > 1.5 * (f.ward == "east")),
        "ward is .* and a is",
        {},
    ),
    "points": (
        lambda f, e: ill(f.a + f.b + (f.ward == "east") + e / 3 > 1),
        "score A is above",
        {"error_cost": {"ill": 900, "well": 300}},
    ),
    "a product": (lambda f, e: ill(f.a * f.b + e / 9 > 0), "× a × b", {}),
    "a floor": (lambda f, e: ill(f.a + f.b + e > 1), "score A", {"min_recall": {"ill": 0.9}}),
    "three classes": (three, "most points", {"error_cost": {"red": 900, "": 300}}),
    "a tree": (
        lambda f, e: ill(np.where(f.ward == "east", f.a, f.b) + e / 5 > 0),
        "If ward is",
        {"policy": "tree", "prices": {"a": 20, "b": 20, "c": 20, "whole": 20, "ward": 1}},
    ),
    "a tree on a score": (
        lambda f, e: ill(f.a + f.b + 0.8 * f.c + e / 5 > 0),
        "If score A is",
        {"policy": "tree", "prices": {"a": 1, "b": 1, "c": 40, "whole": 20, "ward": 20}},
    ),
    "a formula": (lambda f, e: 3 * f.a - f.whole / 10 + e, r"predict y as .* × a - ", {}),
    "a curve": (lambda f, e: 3 * abs(f.a) + 2 * (f.ward == "east") + e / 2, "by a: ", {}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_printed_rule_decides_as_the_policy_does(shape):
    outcome, form, keywords = SHAPES[shape]
    past, new = cases(outcome, 600, 0), cases(outcome, 200, 1)
    settings = {"prices": 3, "error_cost": 300, "policy": "panel", "holdout": 0.1} | keywords
    report = probing_gym.advise(past, target="y", progress=False, **settings)
    reader, both = Reader(report), pd.concat([past, new], ignore_index=True)
    assert re.search(form, reader.text), reader.text
    applied = report.policy.apply(both.drop(columns="y"))
    ordered, decided = zip(*map(reader.follow, both.to_dict("records")), strict=True)
    if report.policy.classes:
        agrees = np.array(decided) == applied.decision
    else:
        agrees = abs(np.array(decided) - applied.decision) < past.y.std() / 100
    agrees &= applied.bought.map(lambda tests: set(tests.split(", "))) == pd.Series(ordered)
    assert agrees[: len(past)].all()
    assert agrees[len(past) :].mean() >= 0.98  # A new result may lie beyond the past ones.


def test_a_branch_for_a_blank_has_its_own_rule():
    outcome, _, keywords = SHAPES["a tree"]
    past = cases(outcome, 600, 0)
    past.loc[::10, "ward"] = None
    report = probing_gym.advise(past, target="y", error_cost=300, holdout=0.1, **keywords)
    blank = past[::10].drop(columns="y")
    followed = [Reader(report).follow(case)[1] for case in blank.to_dict("records")]
    assert followed == list(report.policy.apply(blank).decision)


def test_a_blank_that_counts_as_a_result_is_part_of_the_rule():
    past = cases(lambda f, e: ill(f.a > 0.5), 300, 0)[["b", "y"]]
    past.loc[past.y == "ill", "b"] = None
    keywords = {"target": "y", "prices": 1, "error_cost": 300, "holdout": 0.1, "use_blanks": True}
    said = str(probing_gym.advise(past, **keywords))
    assert "Order b, then decide 'ill' if b has no result, otherwise 'well'" in said


def test_a_rule_that_cannot_be_printed_exactly_says_so():
    """Where each pair of classes has its own cost, no score for each class decides."""
    costs = {"red:green": 3_000, "green:blue": 30, "": 300}
    keywords = {"target": "y", "prices": 3, "policy": "panel", "holdout": 0.1}
    report = probing_gym.advise(cases(three, 600, 0), error_cost=costs, **keywords)
    assert "too large to print exactly" in str(report)
    assert not report.document["rule"]["exact"]
