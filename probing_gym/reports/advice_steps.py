"""The parts of the report that say how a rule or a plan goes about a case."""

from collections.abc import Iterator

from probing_gym.reports.advice import Document
from probing_gym.reports.advice_words import MOST_ROWS, Block, Line, Words, percent
from probing_gym.reports.text_table import TextTable
from probing_gym.text import some_of, together

MOST_RULE_LETTERS = 1_000
"""The terminal leaves longer sums to the page."""


def rule_lines(words: Words, kind: str) -> Iterator[Block]:
    rule = words.document["sequential" if kind == "tree" else "rule"]
    yield from _steps(words, rule["tree"], 0)
    sums = [
        Line(text, "step", depth)
        for name, lines in rule["sums"].items()
        for depth, text in [(0, f"For {name}, add up:"), *((1, line) for line in lines)]
    ]
    if words.full or sum(len(line.text) for line in sums) <= MOST_RULE_LETTERS * rule["exact"]:
        yield from sums
        if any(line.text.startswith("by ") for line in sums):
            yield Line(
                "A line that starts with 'by' gives the amount at each result. Between two "
                "results, go in proportion. Beyond the first or the last, keep its amount.",
                "quiet",
            )
    else:
        names = together(list(rule["sums"]))
        yield Line(
            words.reword(f"The full report, which --out writes, has {names} written out."), "quiet"
        )
    if not rule["exact"]:
        yield Line(
            "Part of this rule is too large to print exactly. Once it is saved, "
            "`probing-gym apply` works it out for each case."
        )
    elif rule["tree"]["order"] or words.document["context"]:
        yield Line(
            "For a case with a blank, or with a result beyond those of the past, use the rule's "
            "saved file.",
            "quiet",
        )


def _steps(words: Words, step: Document, depth: int) -> Iterator[Line]:
    actions = [f"order {together(step['order'])}"] if step["order"] else []
    clauses = step.get("decide", [])
    predict = f"predict {words.document['target']}{' as' if clauses else ''}"
    verb = "decide" if words.is_rate else predict
    is_list = len(clauses) > 2
    if "decide" in step:
        text = ", ".join(clauses) or "by a sum that is too large to print"
        actions.append(f"{verb}:" if is_list else f"{verb} {text}")
    text = ", then ".join(actions)
    if depth:
        text = f"If {step['if']} ({percent(step['share'])} of cases): {text}".rstrip()
    yield Line(text[:1].upper() + text[1:] or "Start from what is known for free", "step", depth)
    yield from (Line(clause, "step", depth + 1) for clause in clauses * is_list)
    for branch in step.get("branches", ()):
        yield from _steps(words, branch, depth + 1)


def plan_paths(words: Words) -> Iterator[Block]:
    planner = words.document["planner"]
    if words.kind == "planner":
        yield Line(
            "The plan picks each next test from the results so far, and stops when no test is "
            "worth its price. It is too large to print as a rule: once it is saved, "
            "`probing-gym apply` follows it for each case."
        )
    paths = planner["paths"][: None if words.full else 5 if words.kind == "planner" else 3]
    rows = [
        [
            percent(path["share"]),
            words.money(path["spent"]),
            ", ".join(path["tests"]) or "no test",
            some_of([f"{name} {percent(n)}" for name, n in path["decisions"].items()], 3),
        ][: 3 + words.is_rate]
        for path in paths
    ]
    headers = ["Cases", "Spent", "Commonest paths: the tests in order", "It then decides"]
    yield TextTable(headers[: 3 + words.is_rate], rows, (0, 1))
    if words.full or words.kind == "planner":
        orders = [f"{name} for {percent(share)}" for name, share in planner["orders"].items()]
        most = len(orders) if words.full else MOST_ROWS
        yield from [Line(f"Of all cases, it orders {some_of(orders, most)}.")] * bool(orders)


def readable_instead(words: Words) -> Iterator[Block]:
    if not words.document["readable_meets_floors"]:
        yield Line("There is none: no readable rule that was found reaches your floors.")
        return
    yield Line(words.reword(f"{_gap(words)} To save that rule, pass --policy {words.readable}."))
    yield from rule_lines(words, words.readable)


def given_up(words: Words) -> Iterator[Block]:
    planner = words.document["planner"]
    note = (words.document["planner_note"] or "").replace("The planner ", "It ", 1)
    verdict = _gap(words) if planner else note
    yield Line(
        "The planner picks each next test from the results so far, in a way that cannot be "
        f"printed as a rule. {words.reword(verdict)}"
    )
    yield from plan_paths(words) if planner else ()


def _gap(words: Words) -> str:
    """What the readable rule gives up against the planner."""
    saving = words.document["planner"]["saving"]
    amount, span = words.money(abs(saving["mean"])), f"likely range {words.span(saving)}"
    if saving["low"] > 0:
        return f"The best readable rule costs {amount} a case more than the planner ({span})."
    if (least := words.document["planner"]["saves_at_least"]) > 0:
        return (
            f"The best readable rule costs about {amount} a case more than the planner, and "
            f"very likely at least {words.money(least)} more."
        )
    if saving["mean"] <= 0:
        return f"The best readable rule gives up nothing: the planner costs {amount} a case more."
    return f"The planner may save {amount} a case, but that could be chance ({span})."


def tree_instead(words: Words) -> Iterator[Block]:
    sequential = words.document["sequential"]
    if words.has_tree:
        saving = sequential["saving"]
        verdict = "Yes" if sequential["saves_more"] else "Not clearly"
        yield Line(
            words.reword(
                f"{verdict}: the saving is {words.money(saving['mean'])} a case (likely range "
                f"{words.span(saving)}). To use that order, pass --policy tree."
            )
        )
        yield from rule_lines(words, "tree") if words.full else ()
