"""The report's sections in their order, and the tables that follow the answer."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from probing_gym.reports.advice import Document
from probing_gym.reports.advice_answer import answer
from probing_gym.reports.advice_remarks import merged_remarks
from probing_gym.reports.advice_steps import (
    given_up,
    plan_paths,
    readable_instead,
    rule_lines,
    tree_instead,
)
from probing_gym.reports.advice_words import (
    MOST_ROWS,
    Block,
    Line,
    Words,
    exceeds,
    of_100,
    range_of_100,
)
from probing_gym.reports.text_table import TextTable
from probing_gym.text import some_of, together


class Section(NamedTuple):
    name: str
    title: str
    blocks: list[Block]


def sections(words: Words) -> list[Section]:
    planned, fixed = words.kind == "planner", words.kind == "panel"
    parts: list[tuple[bool, str, str, Callable[[Words], Iterator[Block]]]] = [
        (True, "answer", "", answer),
        (not planned, "rule", "The rule", partial(rule_lines, kind=words.kind)),
        (planned, "plan", "How the plan works", plan_paths),
        (True, "classes", "Missed cases and false alarms", _classes),
        (True, "costs", "What a case costs", _costs),
        (planned, "rule", "If you need a rule that people can read", readable_instead),
        (fixed, "tree", "Would ordering tests one at a time save more?", tree_instead),
        (not planned, "plan", "What this rule gives up", given_up),
        (fixed, "tests", "Test by test", _tests),
        (not fixed, "tests", "If every case must get the same tests", _tests),
        (True, "stakes", "If mistakes cost more or less", _stakes),
        (words.full, "frontier", "What more spending buys", _frontier),
        (True, "remarks", "Before you rely on this", _remarks),
    ]
    made = [Section(name, title, [*write(words)]) for shown, name, title, write in parts if shown]
    return [section for section in made if section.blocks]


def _classes(words: Words) -> Iterator[Block]:
    if classes := words.policy["classes"]:
        rows = [
            [
                each["name"],
                *(f"{each[key]:,}" for key in ("cases", "missed", "false_alarms")),
                of_100(each["recall"]["mean"]) if each["recall"] else "",
                range_of_100(each["recall"]) if each["recall"] else "",
            ]
            for each in classes
        ]
        headers = ["Cases checked", "Missed", "False alarms", "Found, of 100", "Likely range"]
        yield TextTable([words.document["target"], *headers], rows, (1, 2, 3, 4, 5))
        name = repr(min(classes, key=words.importance)["name"])
        yield Line(f"A false alarm for {name} is another case that is taken for {name}.", "quiet")


def _costs(words: Words) -> Iterator[Block]:
    document = words.document
    least = "Buy only what is required" if document["required"] else "Buy nothing"
    ways = {"This advice": words.policy}
    for key, name, shown in [
        ("current", "Today's practice", True),
        ("planner", "The planner", words.kind != "planner"),
        ("sequential", "A rule, one test at a time", words.has_tree and words.kind != "tree"),
        (None, "The same tests for all", words.kind != "panel"),
        ("buy_all", "Buy everything", words.kind != "panel" or document["skip"]),
        ("buy_nothing", least, words.kind != "panel" or document["buy"] != document["required"]),
    ]:
        if shown and (way := document[key] if key else document):
            ways[name + " (over budget)" * exceeds(document, key)] = way
    rows = [
        [
            name,
            words.money(way["spent_per_case"]),
            words.money(way["mistakes_per_case"]["mean"]),
            words.money(way["cost_per_case"]["mean"]),
            words.span(way["cost_per_case"]),
            words.error(way),
        ]
        for name, way in ways.items()
    ]
    headers = ["", "Tests", "Mistakes", "Total", "Likely range", words.error_name]
    yield TextTable(headers, rows, (1, 2, 3, 4, 5), highlighted=[0])
    notes = [
        (
            document["current"],
            "Today's tests are counted with the best decisions that we found.",
        ),
        (document["min_recall"], "In every row, the decisions aim at your floors."),
        (document["planner"], "The planner may read the same results better than the others."),
    ]
    if said := [text for applies, text in notes if applies]:
        yield Line(" ".join(said), "quiet")


def _tests(words: Words) -> Iterator[Block]:
    document, tries = words.document, words.document["held_out"]["splits"]
    tests = sorted(document["tests"], key=_nearness)
    shown = tests
    if not words.full and len(tests) > MOST_ROWS:
        near = [test for test in tests if test["buy"] or test["flip_price"] is not None]
        shown = near[: max(MOST_ROWS, len(document["buy"]))]
    rows = [
        [
            test["name"],
            "buy" if test["buy"] else "skip",
            words.money(test["price"]),
            _flip(words, test),
        ]
        + [f"{test['bought_in_splits']} of {tries}"] * (words.full and tries > 1)
        for test in shown
    ]
    headers = ["Test", "Advice", "Price", "Price that would change it"]
    headers += ["Tries that buy it"] * (words.full and tries > 1)
    if rows:
        yield TextTable(headers, rows, (2, 4), highlighted=range(len(document["buy"])))
    if rest := [test["name"] for test in tests[len(shown) :]]:
        verb = "Skip" if all(test["buy"] for test in shown) else "Also skip"
        yield Line(f"{verb} {some_of(rest, MOST_ROWS)}.")
    if fees := document["groups"]:
        rows = [
            [
                f"{fee['name']} ({some_of(fee['tests'], 3)})",
                "pay" if fee["buy"] else "skip",
                words.money(fee["fee"]),
                _flip(words, fee),
            ]
            for fee in fees
        ]
        paid = [place for place, fee in enumerate(fees) if fee["buy"]]
        headers = ["Shared fee", "Advice", "Fee", "Fee that would change it"]
        yield TextTable(headers, rows, (2,), highlighted=paid)
    close = [t["name"] for t in tests if abs(t["bought_in_splits"] / tries - t["buy"]) >= 0.5]
    if close:
        yield Line(
            f"The advice on {together(close)} is a close call: without some of the past cases, "
            "it went the other way at least half the time."
        )
    if words.full and tries > 1:
        yield Line(
            f"The choice was tried {tries} times, each without some of the past cases.", "quiet"
        )


def _flip(words: Words, item: Document) -> str:
    if set(item.get("tests", [item["name"]])) & set(words.document["required"]):
        return "none: required"
    if item["flip_price"] is not None:
        return f"{'above' if item['buy'] else 'below'} {words.money(item['flip_price'])}"
    fee = next((g for g in words.document["groups"] if g["name"] == item.get("group")), None)
    if fee and not fee["buy"] and fee["flip_price"] is not None:
        return "not at this fee"
    return "none: needed for the floors" if item["buy"] else "not even if free"


def _stakes(words: Words) -> Iterator[Block]:
    ladders = words.document["error_cost_ranges"]
    if not words.full:
        ladders = sorted(ladders[1:], key=lambda each: -each["error_cost"])[:2] or ladders
    for ladder in ladders:
        ranges = ladder["ranges"]
        around = [n for n, each in enumerate(ranges) if each["buy"] == words.document["buy"]]
        now = min(around or [0], key=lambda n: _distance(ladder["error_cost"], ranges[n]))
        first = 0 if words.full else max(now - 2, 0)
        rows = [
            [
                _range(words, each) + " (as now)" * (place == now),
                words.money(each["price"]),
                (
                    ", ".join(each["buy"])
                    if words.full
                    else _change(each["buy"], words.document["buy"])
                )
                or "none",
            ]
            for place, each in enumerate(ranges[first : None if words.full else now + 3], first)
        ]
        what = "a mistake" if words.is_rate else "being off by 1"
        if ladder["class"] is not None:
            what = f"missing {ladder['class']!r}"
        elif words.is_rate and len(set(words.mistake_costs().values())) > 1:
            what = "the dearest mistake"
        headers = [f"Cost of {what} (now {words.money(ladder['error_cost'])})", "Price"]
        yield TextTable(
            [*headers, "Best tests for every case"], rows, (1,), highlighted=[now - first]
        )

    if words.kind != "panel":
        yield Line(
            "These rows are for giving every case the same tests. Ordering them one at a time "
            "may pay at a lower cost of mistakes.",
            "quiet",
        )


def _range(words: Words, span: Document) -> str:
    start = words.money(span["from"])
    if span["to"] is None:
        return f"above {start}" if span["from"] else "any"
    return f"{start if span['from'] else 'up'} to {words.money(span['to'])}"


def _frontier(words: Words) -> Iterator[Block]:
    rows = [
        [
            words.money(point["price"]),
            words.money(point["mistakes_per_case"]["mean"]),
            words.money(point["cost_per_case"]["mean"]),
            words.error(point),
            ", ".join(point["buy"]) or "none",
        ]
        for point in words.document["frontier"]
    ]
    best = [
        n for n, p in enumerate(words.document["frontier"]) if p["buy"] == words.document["buy"]
    ]
    headers = ["Tests", "Mistakes", "Total", words.error_name, "Best tests for every case"]
    yield TextTable(headers, rows, (0, 1, 2, 3), highlighted=best)


def _remarks(words: Words) -> Iterator[Block]:
    document = words.document
    warnings, notes = merged_remarks(document)
    yield from (Line(words.reword(text), "warning") for text in warnings)
    checked = f"all {document['held_out']['rows']:,} past cases, a part at a time, each time by"
    if document["held_out"]["splits"] == 1:
        checked = f"{document['held_out']['rows']:,} of the past cases, by"
    method = (
        f"The figures were checked on {checked} a policy that was made without them. They hold "
        "for new cases that are like the past ones, and a likely range holds the true figure "
        "95 times in 100."
    )
    yield from (Line(words.reword(text)) for text in notes)
    yield Line(method)


def _distance(cost: float, span: Document) -> float:
    return float(max(span["from"] - cost, cost - (span["to"] or math.inf), 0))


def _nearness(test: Document) -> tuple[bool, float]:
    """Bought tests first, and then those that the smallest cut in price would make worth it."""
    if test["buy"]:
        return False, 0.0
    return True, -(test["flip_price"] or 0) / (test["price"] or 1)


def _change(tests: Sequence[str], now: Sequence[str]) -> str:
    """A set of tests, or its difference from those bought `now` where that is much shorter."""
    added, dropped = [t for t in tests if t not in now], [t for t in now if t not in tests]
    if len(tests) <= 5 or not 0 < len(added) + len(dropped) < len(tests):
        return some_of(tests, 12)
    words = [f"{word} {some_of(n, 8)}" for word, n in [("plus", added), ("without", dropped)] if n]
    return "as now, " + ", ".join(words)
