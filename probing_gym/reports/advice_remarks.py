"""A document's warnings and notes, with those that differ only in their column said once."""

import re
from collections import defaultdict
from collections.abc import Iterable

from probing_gym.reports.advice import Document
from probing_gym.reports.inspection import left_out_words
from probing_gym.text import counted, some_of

QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")""")
NUMBERS = re.compile(r"\d(?:[\d.,]|\s\d|\sand\s\d)*( rows?| cells?)?|\blines?\b")


def merged_remarks(document: Document) -> tuple[list[str], list[str]]:
    """The warnings, and the notes."""
    warnings = [(each["kind"], each["column"], each["message"]) for each in document["warnings"]]
    left_out = [(each["name"], f"Left out {left_out_words(each)}") for each in document["left_out"]]
    names = [*(test["name"] for test in document["tests"]), *document["context"]]
    columns = {repr(name): name for name in [*names, document["target"]]}
    notes = [(_pattern(words, name), name, words) for name, words in left_out]
    for words in document["notes"]:
        name = next((columns[quoted] for quoted in QUOTED.findall(words) if quoted in columns), "")
        notes.append((_pattern(words, name) if name else words, name, words))
    return _merged(warnings, "warning"), _merged(notes, "note")


def _pattern(words: str, column: str) -> str:
    """What is left of a remark without its column, its values and its counts."""
    before_flags = words.partition(" --")[0].replace(repr(column), "")
    return NUMBERS.sub("", QUOTED.sub("", before_flags))


def _merged(remarks: Iterable[tuple[str, str, str]], noun: str) -> list[str]:
    """Each remark is its kind, its column and its words. The first of a kind speaks for all."""
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for kind, column, words in remarks:
        kinds[kind][column] = f"{kinds[kind].get(column, '')} {words}".strip()
    merged = []
    for alike in kinds.values():
        first, *others = alike
        merged.append(alike[first])
        if others:
            names, count = some_of([*map(repr, others)], 20), counted(len(others), "more column")
            merged[-1] += f" A similar {noun} holds for {count}: {names}."
    return merged
