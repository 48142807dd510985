"""A game's score and a class's pooled scores, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from probing_gym.play.bill import Bill
from probing_gym.play.lines import VERSION
from probing_gym.play.pooling import Pool
from probing_gym.play.score import Score
from probing_gym.reports.terminal import say, show
from probing_gym.reports.text_table import TextTable
from probing_gym.text import counted, money


def score_document(score: Score) -> dict[str, Any]:
    title = score.title
    return {
        "version": VERSION,
        "env": title.env,
        "task": title.task,
        "seed": title.seed,
        "game": title.code,
        "horizon": title.horizon,
        "name": score.name,
        "rounds": score.rounds,
        "bill": score.bill.with_total(),
        "baselines": {name: bill.with_total() for name, bill in score.baselines.items()},
        "line": score.line if score.rounds else None,
    }


def pool_document(pools: Sequence[Pool], damaged: Sequence[str]) -> dict[str, Any]:
    games = [
        {
            "task": pool.first.task,
            "seed": pool.first.seed,
            "game": pool.first.game,
            "horizon": pool.first.horizon,
            "players": [
                {"name": entry.name, "rounds": entry.rounds, "bill": entry.bill.with_total()}
                for entry in [*pool.finished, *pool.unfinished]
            ],
            "mean": pool.mean and pool.mean.with_total(),
            "baseline": pool.baseline,
        }
        for pool in pools
    ]
    return {"version": VERSION, "games": games, "damaged": list(damaged)}


def print_pool(pool: Pool) -> None:
    first = pool.first
    rounds = counted(first.horizon, "round")
    say(f"{first.task}, seed {first.seed}, {rounds} (game {first.game})", style="bold")
    totals = [entry.bill.total for entry in pool.finished]
    rows = [
        [str(totals.index(entry.bill.total) + 1), entry.name or "(no name)", *_cells(entry.bill)]
        for entry in pool.finished
    ]
    if pool.mean:
        rows.append(["", "class mean", *_cells(pool.mean)])
    if pool.baseline is not None:
        rows.append(["", "best baseline", "", "", "", money(pool.baseline)])
    rows += [
        ["", f"{entry.name or '(no name)'}, stopped after {entry.rounds}", *_cells(entry.bill)]
        for entry in pool.unfinished
    ]
    headers = ["", "player", "features", "labels", "mistakes", "total"]
    show(TextTable(headers, rows, numeric=(0, 2, 3, 4, 5)))
    for name, times in Counter(entry.name for entry in pool.finished if entry.name).items():
        if times > 1:
            say(f"{name} has {times} different results. A second try knows the answers.")
    say()


def _cells(bill: Bill) -> list[str]:
    return [money(amount) for amount in bill.with_total().values()]
