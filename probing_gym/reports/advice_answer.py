"""The report's first paragraph. Every figure in it is that of the one advised policy."""

from collections.abc import Iterator

from probing_gym.reports.advice import Document
from probing_gym.reports.advice_words import Block, Line, Words, exceeds, of_100, range_of_100
from probing_gym.tables.grid import flag
from probing_gym.text import some_of, together

WIDE_RECALL = 0.15


def answer(words: Words) -> Iterator[Block]:
    cost = words.policy["cost_per_case"]
    yield Line(words.headline(), "headline")
    yield from (Line(words.reword(text), "warning") for text in _never_found(words))
    yield Line(
        f"With the cost of its mistakes, a case then costs {words.money(cost['mean'])} "
        f"(likely range {words.span(cost)})."
    )
    yield from map(Line, _savings(words))
    yield Line(_accuracy(words))
    yield from map(Line, _floors(words))
    yield from (Line(words.reword(text), "warning") for text in _alarms(words))
    yield Line(_question(words), "quiet")


def _accuracy(words: Words) -> str:
    document, error = words.document, words.policy["error"]["mean"]
    if not words.is_rate:
        size = "typically" if document["loss"] == "squared" else "on average"
        error = words.error(words.policy)
        return f"Its predictions of {document['target']} are {size} off by {error}."
    classes = [each for each in words.policy["classes"] if each["recall"]]
    if len(classes) == 2:
        sought, other = sorted(classes, key=words.importance)
        is_alike = words.importance(sought)[:2] == words.importance(other)[:2]
        if is_alike and 2 * sought["cases"] > other["cases"]:  # Neither is the one to look for.
            return f"It finds {_found(words, sought)} and {_found(words, other)}."
        alarms = of_100(sought["false_alarms"] / other["cases"])
        return (
            f"It finds {_found(words, sought)}, and raises a false alarm on {alarms} of 100 "
            f"{other['name']!r} cases."
        )
    worst = min(classes, key=lambda each: each["recall"]["mean"])
    return (
        f"It decides {of_100(1 - error)} of 100 cases rightly. At its worst, it finds "
        f"{_found(words, worst)}."
    )


def _found(words: Words, each: Document) -> str:
    """With the likely range if that is wide, and no other sentence speaks of it."""
    recall, name = each["recall"], each["name"]
    found = f"{of_100(recall['mean'])} of 100 {name!r} cases"
    is_said = each["never_found"] or name in words.document["min_recall"]
    if is_said or recall["high"] - recall["low"] < WIDE_RECALL:
        return found
    return f"{found} (likely range {range_of_100(recall)})"


def _savings(words: Words) -> Iterator[str]:
    document, current = words.document, words.document["current"]
    least = "only what is required" if document["required"] else "nothing"
    rivals = [
        ("all", "buy_all", "buying everything"),
        ("nothing", "buy_nothing", f"buying {least}"),
    ]
    if current:
        tests = some_of(current["buy"], 4) or "no tests"
        rivals = [("current", "current", f"today's practice ({tests})")]
    for name, key, rival in rivals:
        saving, way = words.policy["savings"][name], document[key]
        amount, span = words.money(abs(saving["mean"])), f"likely range {words.span(saving)}"
        if words.kind == "panel" and way["buy"] == document["buy"]:
            yield from ["These are today's tests, so there is nothing to change."] * bool(current)
        elif saving["low"] > 0:
            yield f"It saves {amount} a case ({span}) against {rival}."
        elif saving["high"] < 0:
            why = ", which is over the budget" * exceeds(document, key)
            yield f"It costs {amount} a case more than {rival}{why}."
        else:
            less = round(way["price"] - words.policy["spent_per_case"], 9)
            spends = f"{words.money(abs(less))} {'less' if less > 0 else 'more'}"
            change = "saves" if saving["mean"] >= 0 else "loses"
            yield (
                f"Against {rival}, it spends {spends if less else 'the same'} on tests. With "
                f"mistakes it {change} {amount} a case, but that could be chance: the saving's "
                f"likely range is {words.span(saving)}."
            )


def _floors(words: Words) -> Iterator[str]:
    for each in words.policy["classes"]:
        if (floor := words.document["min_recall"].get(each["name"])) and each["recall"]:
            recall = each["recall"]
            verdict = "holds" if recall["low"] >= floor else "was met on past cases"
            if recall["mean"] < floor:
                verdict = "was narrowly missed on past cases"
            yield (
                f"Your floor of {100 * floor:.6g} in 100 for {each['name']!r} {verdict}: "
                f"on new cases, expect it to find {range_of_100(recall)} of 100."
            )


def _never_found(words: Words) -> Iterator[str]:
    if never := [each for each in words.policy["classes"] if each["never_found"]]:
        name = max(never, key=lambda each: each["cases"])["name"]
        which = some_of([repr(each["name"]) for each in never], 6, "or")
        total = sum(each["cases"] for each in never)
        remedy = (
            f"pass {flag('--min-recall', name, '0.9')} to make it find 90 of 100, or raise the "
            "cost of missing one with --error-cost"
        )
        found = [each["name"] for each in words.policy["classes"] if each not in never]
        if len(found) == 1 and found[0] in words.document["min_recall"]:
            remedy = "lower the floor of --min-recall, or let it buy more tests"
        yield (
            f"This policy never finds {which}: it misses every such case ({total:,} of those "
            f"checked). If that will not do, {remedy}."
        )


def _alarms(words: Words) -> Iterator[str]:
    """What nobody should sign without having read."""
    if words.document["too_thin"]:
        yield words.document["too_thin"]
    yield from words.policy["floor_warnings"]
    warnings = words.document["warnings"]
    leaks = [each["column"] for each in warnings if each["kind"] == "gives the target away"]
    used = [*words.policy["orders"], *words.document["context"]]
    if leaks := [repr(name) for name in leaks if name in used]:
        names = some_of(leaks, 4, "or")
        yield f"These figures are too good to be true if {names} is only known afterwards."


def _question(words: Words) -> str:
    document = words.document
    if not words.is_rate:
        cost = document["error_cost"]
        twice = words.money(cost * (4 if document["loss"] == "squared" else 2))
        stakes = f"Being off by 1 costs {words.money(cost)}, and being off by 2 costs {twice}"
    else:
        wrong = words.mistake_costs()
        low, high = min(wrong.values()), max(wrong.values())
        stakes = f"A mistake costs {words.money(low)}"
        if low < high and len(wrong) > 2:
            stakes += f" to {words.money(high)}"
        elif low < high:
            costs = [f"{truth!r} costs {words.money(cost)}" for (truth, _), cost in wrong.items()]
            stakes = "Missing " + ", and missing ".join(costs)
    file = document["file"].replace("The data frame", "the data frame")
    source = f"the {document['rows']:,} past cases of {file}"
    parts = [f"This rests on {source}, for predicting {document['target']!r}", stakes]
    if document["budget"] is not None:
        parts.append(f"The budget is {words.money(document['budget'])} a case")
    for key, text in [("context", "Known for free"), ("required", "Required")]:
        parts += [f"{text}: {together(document[key])}"] * bool(document[key])
    return ". ".join(parts) + "."
