"""The sentences and tables of an advice document, for a reader who knows no statistics."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from probing_gym.reports.advice import Document
from probing_gym.reports.advice_remarks import merged_remarks
from probing_gym.reports.text_table import TextTable
from probing_gym.tables.grid import flag
from probing_gym.text import money, number, some_of, together

MOST_ROWS = 10
"""The terminal cuts a longer table short, and the page does not."""
MOST_RULE_LETTERS = 1_000
ON_THE_PAGE = "The full report, which --out writes, has"


class Line(NamedTuple):
    text: str
    style: str = ""
    """Nothing, "headline", "warning", "quiet" or "step"."""
    depth: int = 0


Block = Line | TextTable


class Section(NamedTuple):
    name: str
    title: str
    blocks: list[Block]


class Words:
    """With `full`, nothing is left out for length. `reword` gets each sentence that names flags."""

    def __init__(
        self, document: Document, full: bool = False, reword: Callable[[str], str] = str
    ) -> None:
        self.document, self.policy = document, document["policy"]
        self.full, self.reword = full, reword
        self.is_rate = document["kind"] == "classification"
        self.error_name = "Wrong decisions"
        if not self.is_rate:
            self.error_name = "Typical error" if document["loss"] == "squared" else "Average error"
        self.has_tree = "branches" in document["sequential"]["tree"]
        self.kind, self.readable = (
            "panel" if kind == "tree" and not self.has_tree else kind
            for kind in (self.policy["kind"], document["readable"])
        )

    def sections(self) -> list[Section]:
        planned, fixed = self.kind == "planner", self.kind == "panel"
        how = (
            ("How the plan works", self._plan()) if planned else ("The rule", self._rule(self.kind))
        )
        parts = {
            "answer": ("", self._answer()),
            "how": how,
            "classes": ("Missed cases and false alarms", self._classes()),
            "costs": ("What a case costs", self._costs()),
            "readable": (
                "If you need a rule that people can read",
                self._instead() if planned else (),
            ),
            "tree": (
                "Would ordering tests one at a time save more?",
                self._tree() if fixed else (),
            ),
            "planner": ("What this rule gives up", () if planned else self._given_up()),
            "tests": (
                "Test by test" if fixed else "If every case must get the same tests",
                self._tests(),
            ),
            "stakes": ("If mistakes cost more or less", self._stakes()),
            "frontier": ("What more spending buys", self._frontier() if self.full else ()),
            "remarks": ("Before you rely on this", self._remarks()),
        }
        sections = [Section(name, title, list(blocks)) for name, (title, blocks) in parts.items()]
        return [section for section in sections if section.blocks]

    def money(self, value: float) -> str:
        return money(value, self.document["currency"])

    def span(self, interval: Document) -> str:
        return f"{self.money(interval['low'])} to {self.money(interval['high'])}"

    def error_size(self, error: float) -> float:
        """A squared error as its root, which is in the target's own unit."""
        return math.sqrt(error) if self.document["loss"] == "squared" else error

    def error(self, entry: Document) -> str:
        size = self.error_size(entry["error"]["mean"])
        return f"{size:.1%}" if self.is_rate else f"{number(size)} {self.document['unit']}".strip()

    def headline(self) -> str:
        document, spent = self.document, self.money(self.policy["spent_per_case"])
        if self.kind == "panel":
            if not document["buy"]:
                return "Buy nothing."
            return f"Buy {together(document['buy'])}, for {spent} a case."
        orders = self.policy["orders"]
        first = [name for name, share in orders.items() if share == 1]
        later = [name for name in orders if name not in first]
        if not later:
            return f"Buy {together(first) or 'nothing'} as the plan does, for {spent} a case."
        opening = f"Buy {together(first)} for every case, and" if first else "Buy"
        guide = "the rule below" if self.kind == "tree" else "the saved plan"
        return (
            f"{opening} {some_of(later, 4, 'or')} only when {guide} calls for it, "
            f"for {spent} a case on average."
        )

    def _answer(self) -> Iterator[Block]:
        cost = self.policy["cost_per_case"]
        yield Line(self.headline(), "headline")
        yield from (Line(self.reword(words), "warning") for words in self._never_found())
        yield Line(
            f"With the cost of its mistakes, a case then costs {self.money(cost['mean'])} "
            f"(likely range {self.span(cost)})."
        )
        yield from map(Line, self._savings())
        yield Line(self._accuracy())
        yield from map(Line, self._floors())
        yield from (Line(self.reword(words), "warning") for words in self._alarms())
        yield Line(self._question(), "quiet")

    def _accuracy(self) -> str:
        document, error = self.document, self.policy["error"]["mean"]
        if not self.is_rate:
            size = "typically" if document["loss"] == "squared" else "on average"
            error = self.error(self.policy)
            return f"Its predictions of {document['target']} are {size} off by {error}."
        classes = [each for each in self.policy["classes"] if each["recall"]]
        if len(classes) == 2:
            sought, other = sorted(classes, key=self._importance)
            found, alarms = sought["recall"]["mean"], sought["false_alarms"] / other["cases"]
            return (
                f"It finds {_of_100(found)} of 100 {sought['name']!r} cases, and raises a false "
                f"alarm on {_of_100(alarms)} of 100 {other['name']!r} cases."
            )
        worst = min(classes, key=lambda each: each["recall"]["mean"])
        return (
            f"It decides {_of_100(1 - error)} of 100 cases rightly. It does worst on "
            f"{worst['name']!r}, where it finds {_of_100(worst['recall']['mean'])} of 100."
        )

    def _importance(self, each: Document) -> tuple[float, ...]:
        """Classes with a floor come first, then those that are dearer to miss, then the rarer."""
        document = self.document
        dearest = max(document["error_cost"][document["classes"].index(each["name"])])
        return -document["min_recall"].get(each["name"], 0), -dearest, each["cases"]

    def _savings(self) -> Iterator[str]:
        document, current = self.document, self.document["current"]
        least = "only what is required" if document["required"] else "nothing"
        rivals = [
            ("all", "buy_all", "buying everything"),
            ("nothing", "buy_nothing", f"buying {least}"),
        ]
        if current:
            tests = some_of(current["buy"], 4) or "no tests"
            rivals = [("current", "current", f"today's practice ({tests})")]
        for name, key, rival in rivals:
            saving, way = self.policy["savings"][name], document[key]
            amount, span = self.money(abs(saving["mean"])), f"likely range {self.span(saving)}"
            if self.kind == "panel" and way["buy"] == document["buy"]:
                yield from ["These are today's tests, so there is nothing to change."] * bool(
                    current
                )
            elif saving["low"] > 0:
                yield f"It saves {amount} a case ({span}) against {rival}."
            elif saving["high"] < 0:
                why = ", which is over the budget" * _exceeds(document, key)
                yield f"It costs {amount} a case more than {rival}{why}."
            else:
                less = way["price"] - self.policy["spent_per_case"]
                yield (
                    f"Against {rival}, it spends {self.money(abs(less))} "
                    f"{'less' if less >= 0 else 'more'} on tests. With mistakes it seems to "
                    f"{'save' if saving['mean'] >= 0 else 'lose'} {amount} a case, but that could "
                    f"be chance: the saving's likely range is {self.span(saving)}."
                )

    def _floors(self) -> Iterator[str]:
        for each in self.policy["classes"]:
            if (floor := self.document["min_recall"].get(each["name"])) and each["recall"]:
                recall = each["recall"]
                verdict = "holds" if recall["low"] >= floor else "was met on past cases"
                if recall["mean"] < floor:
                    verdict = "was narrowly missed on past cases"
                yield (
                    f"Your floor of {100 * floor:.6g} in 100 for {each['name']!r} {verdict}: "
                    f"on new cases, expect it to find {_range_of_100(recall)} of 100."
                )

    def _never_found(self) -> Iterator[str]:
        if never := [each for each in self.policy["classes"] if each["never_found"]]:
            name = max(never, key=lambda each: each["cases"])["name"]
            which = some_of([repr(each["name"]) for each in never], 6, "or")
            total = sum(each["cases"] for each in never)
            yield (
                f"This policy never finds {which}: it misses every such case ({total:,} of those "
                f"checked). If that will not do, pass {flag('--min-recall', name, '0.9')} to make "
                "it find 90 of 100, or raise the cost of missing one with --error-cost."
            )

    def _alarms(self) -> Iterator[str]:
        """What nobody should sign without having read."""
        if self.document["too_thin"]:
            yield self.document["too_thin"]
        yield from self.policy["floor_warnings"]
        warnings = self.document["warnings"]
        leaks = [each["column"] for each in warnings if each["kind"] == "gives the target away"]
        used = [*self.policy["orders"], *self.document["context"]]
        if leaks := [repr(name) for name in leaks if name in used]:
            names = some_of(leaks, 4, "or")
            yield f"These figures are too good to be true if {names} is only known afterwards."

    def _rule(self, kind: str) -> Iterator[Block]:
        rule = self.document["sequential" if kind == "tree" else "rule"]
        yield from self._steps(rule["tree"], 0)
        sums = [
            Line(words, "step", depth)
            for name, lines in rule["sums"].items()
            for depth, words in [(0, f"For {name}, add up:"), *((1, line) for line in lines)]
        ]
        if self.full or sum(len(line.text) for line in sums) <= MOST_RULE_LETTERS * rule["exact"]:
            yield from sums
            if any(line.text.startswith("by ") for line in sums):
                yield Line(
                    "A line that starts with 'by' gives the amount at each result. Between two "
                    "results, go in proportion. Beyond the first or the last, keep its amount.",
                    "quiet",
                )
        else:
            names = together(list(rule["sums"]))
            yield Line(self.reword(f"{ON_THE_PAGE} {names} written out."), "quiet")
        if not rule["exact"]:
            yield Line(
                "Part of this rule is too large to print exactly. Save the policy, and "
                "`probing-gym apply` works it out for each case."
            )
        elif rule["tree"]["order"] or self.document["context"]:
            yield Line(
                "For a case with a blank, or with a result beyond those of the past, use the saved "
                "policy.",
                "quiet",
            )

    def _steps(self, step: Document, depth: int) -> Iterator[Line]:
        actions = [f"order {together(step['order'])}"] if step["order"] else []
        clauses = step.get("decide", [])
        verb = "decide" if self.is_rate else f"predict {self.document['target']} as"
        is_list = len(clauses) > 2
        if "decide" in step:
            words = ", ".join(clauses) or "what the saved policy works out"
            actions.append(f"{verb}:" if is_list else f"{verb} {words}")
        words = ", then ".join(actions)
        if depth:
            words = f"If {step['if']} ({_percent(step['share'])} of cases): {words}".rstrip()
        yield Line(
            words[:1].upper() + words[1:] or "Start from what is known for free", "step", depth
        )
        yield from (Line(clause, "step", depth + 1) for clause in clauses * is_list)
        for branch in step.get("branches", ()):
            yield from self._steps(branch, depth + 1)

    def _plan(self) -> Iterator[Block]:
        planner = self.document["planner"]
        if self.kind == "planner":
            yield Line(
                "The plan picks each next test from the results so far, and stops when no test is "
                "worth its price. It is too large to print as a rule: once it is saved, "
                "`probing-gym apply` follows it for each case."
            )
        paths = planner["paths"][: None if self.full else 5 if self.kind == "planner" else 3]
        rows = [
            [
                _percent(path["share"]),
                self.money(path["spent"]),
                ", ".join(path["tests"]) or "no test",
                some_of([f"{name} {_percent(n)}" for name, n in path["decisions"].items()], 3),
            ][: 3 + self.is_rate]
            for path in paths
        ]
        headers = ["Cases", "Spent", "Commonest paths: the tests in order", "It then decides"]
        yield TextTable(headers[: 3 + self.is_rate], rows, (0, 1))
        if self.full or self.kind == "planner":
            orders = [f"{name} for {_percent(share)}" for name, share in planner["orders"].items()]
            most = len(orders) if self.full else MOST_ROWS
            yield from [Line(f"Of all cases, it orders {some_of(orders, most)}.")] * bool(orders)

    def _instead(self) -> Iterator[Block]:
        yield Line(self.reword(f"{self._gap()} To save that rule, pass --policy {self.readable}."))
        yield from self._rule(self.readable)

    def _given_up(self) -> Iterator[Block]:
        if self.document["planner"]:
            yield Line(
                "The planner is a program that picks each next test from the results so far, and "
                f"cannot be printed as a rule. {self._gap()}"
            )
            yield from self._plan()

    def _gap(self) -> str:
        """What the readable rule gives up against the planner."""
        saving = self.document["planner"]["saving"]
        amount, span = self.money(abs(saving["mean"])), f"likely range {self.span(saving)}"
        if saving["low"] > 0:
            return f"The best readable rule costs {amount} a case more than the planner ({span})."
        if saving["mean"] <= 0:
            return (
                f"The best readable rule gives up nothing: the planner costs {amount} a case more."
            )
        return f"The planner may save {amount} a case, but that could be chance ({span})."

    def _tree(self) -> Iterator[Block]:
        sequential = self.document["sequential"]
        if self.has_tree:
            saving = sequential["saving"]
            verdict = "Yes" if sequential["saves_more"] else "Not clearly"
            yield Line(
                self.reword(
                    f"{verdict}: the saving is {self.money(saving['mean'])} a case (likely range "
                    f"{self.span(saving)}). To use that order, pass --policy tree."
                )
            )
            yield from self._rule("tree") if self.full else ()

    def _classes(self) -> Iterator[Block]:
        if classes := self.policy["classes"]:
            rows = [
                [
                    each["name"],
                    *(f"{each[key]:,}" for key in ("cases", "missed", "false_alarms")),
                    _of_100(each["recall"]["mean"]) if each["recall"] else "",
                    _range_of_100(each["recall"]) if each["recall"] else "",
                ]
                for each in classes
            ]
            headers = ["Cases checked", "Missed", "False alarms", "Found, of 100", "Likely range"]
            yield TextTable([self.document["target"], *headers], rows, (1, 2, 3, 4, 5))
            name = repr(min(classes, key=self._importance)["name"])
            yield Line(
                f"A false alarm for {name} is another case that is taken for {name}.", "quiet"
            )

    def _costs(self) -> Iterator[Block]:
        document = self.document
        least = "Buy only what is required" if document["required"] else "Buy nothing"
        ways = {"This advice": self.policy}
        for key, name, shown in [
            ("current", "Today's practice", True),
            ("planner", "The planner", self.kind != "planner"),
            ("sequential", "A rule, one test at a time", self.has_tree and self.kind != "tree"),
            (None, "The same tests for all", self.kind != "panel"),
            ("buy_all", "Buy everything", self.kind != "panel" or document["skip"]),
            ("buy_nothing", least, self.kind != "panel" or document["buy"] != document["required"]),
        ]:
            if shown and (way := document[key] if key else document):
                ways[name + " (over budget)" * _exceeds(document, key)] = way
        rows = [
            [
                name,
                self.money(way["spent_per_case"]),
                self.money(way["mistakes_per_case"]["mean"]),
                self.money(way["cost_per_case"]["mean"]),
                self.span(way["cost_per_case"]),
                self.error(way),
            ]
            for name, way in ways.items()
        ]
        headers = ["", "Tests", "Mistakes", "Total", "Likely range", self.error_name]
        yield TextTable(headers, rows, (1, 2, 3, 4, 5), highlighted=[0])
        notes = [
            (
                document["current"],
                "Today's tests are counted with the best decisions that we found.",
            ),
            (document["min_recall"], "In every row, the decisions aim at your floors."),
            (document["planner"], "The planner may read the same results better than the others."),
        ]
        if said := [words for applies, words in notes if applies]:
            yield Line(" ".join(said), "quiet")

    def _tests(self) -> Iterator[Block]:
        document, tries = self.document, self.document["held_out"]["splits"]
        tests = sorted(document["tests"], key=_nearness)
        shown = tests
        if not self.full and len(tests) > MOST_ROWS:
            near = [test for test in tests if test["buy"] or test["flip_price"] is not None]
            shown = near[: max(MOST_ROWS, len(document["buy"]))]
        rows = [
            [
                test["name"],
                "buy" if test["buy"] else "skip",
                self.money(test["price"]),
                self._flip(test),
            ]
            + [f"{test['bought_in_splits']} of {tries}"] * (self.full and tries > 1)
            for test in shown
        ]
        headers = ["Test", "Advice", "Price", "Price that would change it"]
        headers += ["Tries that buy it"] * (self.full and tries > 1)
        if rows:
            yield TextTable(headers, rows, (2, 4), highlighted=range(len(document["buy"])))
        if rest := [test["name"] for test in tests[len(shown) :]]:
            yield Line(
                f"Skip {some_of(rest, MOST_ROWS)}{' too' * any(not t['buy'] for t in shown)}."
            )
        if fees := document["groups"]:
            rows = [
                [
                    f"{fee['name']} ({some_of(fee['tests'], 3)})",
                    "pay" if fee["buy"] else "skip",
                    self.money(fee["fee"]),
                    self._flip(fee),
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
        if self.full and tries > 1:
            yield Line(
                f"The choice was tried {tries} times, each without some of the past cases.", "quiet"
            )

    def _flip(self, item: Document) -> str:
        if set(item.get("tests", [item["name"]])) & set(self.document["required"]):
            return "none: required"
        if item["flip_price"] is not None:
            return f"{'above' if item['buy'] else 'below'} {self.money(item['flip_price'])}"
        fee = next((g for g in self.document["groups"] if g["name"] == item.get("group")), None)
        if fee and not fee["buy"] and fee["flip_price"] is not None:
            return "not at this fee"
        return "none: needed for the floors" if item["buy"] else "not even if free"

    def _stakes(self) -> Iterator[Block]:
        ladders = self.document["error_cost_ranges"]
        if not self.full:
            ladders = sorted(ladders[1:], key=lambda each: -each["error_cost"])[:2] or ladders
        for ladder in ladders:
            ranges = ladder["ranges"]
            around = [n for n, each in enumerate(ranges) if each["buy"] == self.document["buy"]]
            now = min(around or [0], key=lambda n: _distance(ladder["error_cost"], ranges[n]))
            first = 0 if self.full else max(now - 2, 0)
            rows = [
                [
                    self._range(each) + " (as now)" * (place == now),
                    self.money(each["price"]),
                    (
                        ", ".join(each["buy"])
                        if self.full
                        else _change(each["buy"], self.document["buy"])
                    )
                    or "none",
                ]
                for place, each in enumerate(ranges[first : None if self.full else now + 3], first)
            ]
            what = "a mistake" if self.is_rate else "being off by 1"
            if ladder["class"] is not None:
                what = f"missing {ladder['class']!r}"
            elif self.is_rate and len(set(self._wrong().values())) > 1:
                what = "the dearest mistake"
            headers = [f"Cost of {what} (now {self.money(ladder['error_cost'])})", "Price"]
            yield TextTable(
                [*headers, "Best tests for every case"], rows, (1,), highlighted=[now - first]
            )

    def _range(self, span: Document) -> str:
        start = self.money(span["from"])
        if span["to"] is None:
            return f"above {start}" if span["from"] else "any"
        return f"{start if span['from'] else 'up'} to {self.money(span['to'])}"

    def _frontier(self) -> Iterator[Block]:
        rows = [
            [
                self.money(point["price"]),
                self.money(point["mistakes_per_case"]["mean"]),
                self.money(point["cost_per_case"]["mean"]),
                self.error(point),
                ", ".join(point["buy"]) or "none",
            ]
            for point in self.document["frontier"]
        ]
        best = [
            n for n, p in enumerate(self.document["frontier"]) if p["buy"] == self.document["buy"]
        ]
        headers = ["Tests", "Mistakes", "Total", self.error_name, "Best tests for every case"]
        yield TextTable(headers, rows, (0, 1, 2, 3), highlighted=best)

    def _remarks(self) -> Iterator[Block]:
        document = self.document
        warnings, notes = merged_remarks(document)
        yield from (Line(self.reword(words), "warning") for words in warnings)
        notes += filter(None, [document["planner_note"]])
        checked = f"all {document['held_out']['rows']:,} past cases, a part at a time, each time by"
        if document["held_out"]["splits"] == 1:
            checked = f"{document['held_out']['rows']:,} of the past cases, by"
        method = (
            f"The figures were checked on {checked} a policy that was made without them. They hold "
            "for new cases that are like the past ones, and a likely range holds the true figure "
            "95 times in 100."
        )
        yield from (Line(self.reword(words)) for words in notes)
        yield Line(method)

    def _wrong(self) -> dict[tuple[str, str], float]:
        """The cost of each mistake, by truth and decision."""
        classes, costs = list(enumerate(self.document["classes"])), self.document["error_cost"]
        return {(a, b): costs[i][j] for i, a in classes for j, b in classes if i != j}

    def _question(self) -> str:
        document = self.document
        if not self.is_rate:
            cost = document["error_cost"]
            twice = self.money(cost * (4 if document["loss"] == "squared" else 2))
            stakes = f"Being off by 1 costs {self.money(cost)}, and being off by 2 costs {twice}"
        else:
            wrong = self._wrong()
            low, high = min(wrong.values()), max(wrong.values())
            stakes = f"A mistake costs {self.money(low)}"
            if low < high and len(wrong) > 2:
                stakes += f" to {self.money(high)}"
            elif low < high:
                costs = [
                    f"{truth!r} costs {self.money(cost)}" for (truth, _), cost in wrong.items()
                ]
                stakes = "Missing " + ", and missing ".join(costs)
        file = document["file"].replace("The data frame", "the data frame")
        source = f"the {document['rows']:,} past cases of {file}"
        parts = [f"This rests on {source}, for predicting {document['target']!r}", stakes]
        if document["budget"] is not None:
            parts.append(f"The budget is {self.money(document['budget'])} a case")
        for key, words in [("context", "Known for free"), ("required", "Required")]:
            parts += [f"{words}: {together(document[key])}"] * bool(document[key])
        return ". ".join(parts) + "."

    def saved(self) -> str:
        cost = self.money(self.policy["cost_per_case"]["mean"])
        return f"Saved this policy ({cost} a case) to {self.policy['file']}."


def _exceeds(document: Document, key: str | None) -> bool:
    """Whether the tests of this part of the document cost more than the budget."""
    price = document[key].get("price", 0) if key else 0
    return document["budget"] is not None and price > document["budget"]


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


def _of_100(share: float) -> str:
    """Only all is 100, and only none is 0."""
    digits = next((n for n in range(4) if 0 < round(100 * share, n) < 100), 0)
    return f"{100 * share:.{digits}f}"


def _range_of_100(interval: Document) -> str:
    low, high = (round(100 * interval[end], 6) for end in ("low", "high"))
    return f"{math.floor(low)} to {math.ceil(high)}"


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{_of_100(share)}%"
