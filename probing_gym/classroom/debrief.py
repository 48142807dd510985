"""What an ended game teaches, as a document for the teacher's page and as CSV."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from probing_gym.arrays import Floats
from probing_gym.classroom.limits import JOINERS
from probing_gym.classroom.room import Attendance
from probing_gym.classroom.rules import START, Document, Rules, Turn
from probing_gym.classroom.seat import Seat
from probing_gym.play.bill import LEDGER_CURVES, Bill
from probing_gym.text import printable, spreadsheet_text

MOST_SITUATIONS, MOST_CHOICES = 16, 4
"""The page shows the commonest of each."""


class Performance(NamedTuple):
    """How a student or an agent played. Each array has an entry for each finished case."""

    name: str
    kind: str
    """"student" or "agent"."""
    bill: Bill
    turns: list[Turn]
    spent: Floats
    lost: Floats
    expected: Floats
    """What its decisions lose on average, given what it had seen."""

    @classmethod
    def of(cls, name: str, kind: str, seat: Seat, rules: Rules) -> "Performance":
        turns, curves = rules.turns(seat), map(seat.ledger.curve, LEDGER_CURVES)
        tests, truths, lost = (np.diff(curve, prepend=0) for curve in curves)
        expected = rules.expected_losses(turns) if turns else np.zeros(0)
        return cls(name, kind, seat.bill(settled=True), turns, tests + truths, lost, expected)


class Debrief:
    """Making the first of a game takes some seconds, since the agents then learn and play."""

    def __init__(self, attendance: Attendance) -> None:
        self._game, self._rules = attendance.sitting.description, attendance.sitting.rules
        self.students, self.agents = (
            [Performance.of(name, kind, seat, self._rules) for name, seat in seats.items()]
            for kind, seats in (("student", attendance.students), ("agent", self._rules.agents))
        )

    def document(self) -> Document:
        return {
            "game": self._game,
            "standings": self._standings(),
            "about_agents": self._rules.about_agents,
            "choices": self._choices(),
            "cases": [self._case(*case) for case in enumerate(self._rules.truths())],
        }

    def _standings(self) -> list[Document]:
        """Those who finished come first, by their bills. Only students among them have a rank."""
        rounds = self._rules.match.rounds
        finished = [student for student in self.students if len(student.turns) == rounds]
        totals = np.round([student.bill.total for student in finished], 6)
        rows: list[Document] = []
        for player in [*self.students, *self.agents]:
            total, luck = player.bill.total, float(player.expected.sum() - player.lost.sum())
            ranked = player.kind == "student" and len(player.turns) == rounds
            rows.append(
                {
                    "name": player.name,
                    "kind": player.kind,
                    "rank": 1 + int((totals < np.round(total, 6)).sum()) if ranked else None,
                    "cases": len(player.turns),
                    **player.bill.with_total(),
                    "expected_total": total + luck,
                    "luck": luck,
                }
            )
        return sorted(rows, key=lambda row: (-row["cases"], row["total"]))

    def _choices(self) -> list[Document]:
        by_class = _count_choices(self.students)
        by_agent = {agent.name: _count_choices([agent]) for agent in self.agents}
        commonest = sorted(by_class, key=lambda situation: -by_class[situation].total())
        return [
            {
                "situation": situation,
                "times": by_class[situation].total(),
                "class": _shares(by_class[situation]),
                "agents": {name: _shares(counts[situation]) for name, counts in by_agent.items()},
            }
            for situation in sorted(commonest[:MOST_SITUATIONS], key=_start_first)
        ]

    def _case(self, index: int, truth: str) -> Document:
        played = [student for student in self.students if index < len(student.turns)]
        costs = [student.spent[index] + student.lost[index] for student in played]
        return {
            "truth": truth,
            "students": len(played),
            "right": sum(bool(student.lost[index] == 0) for student in played),
            "mean_cost": float(np.mean(costs)) if played else None,
            "agents": {agent.name: _turn(agent, index) for agent in self.agents},
        }

    def players_csv(self) -> str:
        """A row for each student and agent."""
        return _csv(self._standings())

    def cases_csv(self) -> str:
        """A row for each case that a student or an agent finished."""
        truths = self._rules.truths()
        return _csv(
            [
                {
                    "name": player.name,
                    "kind": player.kind,
                    "case": index + 1,
                    "truth": truths[index],
                }
                | _turn(player, index)
                for player in [*self.students, *self.agents]
                for index in range(len(player.turns))
            ]
        )


def _turn(player: Performance, index: int) -> Document:
    turn = player.turns[index]
    return {
        "saw": "; ".join(turn.shown),
        "decision": turn.decision,
        "paid_for_truth": int(turn.paid_for_truth),
        "spent": float(player.spent[index]),
        "mistake": float(player.lost[index]),
        "expected_mistake": float(player.expected[index]),
    }


def _count_choices(players: Iterable[Performance]) -> defaultdict[str, Counter[str]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for player in players:
        for turn in player.turns:
            for situation, choice in turn.choices:
                counts[situation][choice] += 1
    return counts


def _shares(counts: Counter[str]) -> list[tuple[str, float]]:
    return [(choice, count / counts.total()) for choice, count in counts.most_common(MOST_CHOICES)]


def _start_first(situation: str) -> tuple[bool, str]:
    return situation != START, situation


def _csv(rows: Sequence[Document]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return spreadsheet_text(printable(value, keep=JOINERS))
        return round(value, 6) + 0.0 if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()
