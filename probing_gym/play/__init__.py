"""The student's job: play a game by hand, in a terminal or a notebook."""

from typing import Any

from probing_gym.play.asking import Stop, say
from probing_gym.play.baselines import baseline_bills
from probing_gym.play.bill import Bill
from probing_gym.play.lines import check_name
from probing_gym.play.match import Match
from probing_gym.play.probing import ProbingDialogue
from probing_gym.play.query import QueryDialogue
from probing_gym.play.score import Score, show_score
from probing_gym.tasks.task import QueryTask, Task

__all__ = ["check", "play"]


def play(
    env_id: str = "SequentialProbing-v0",
    *,
    task: str | Task | QueryTask | None = None,
    rounds: int = 15,
    seed: int = 0,
    name: str = "",
    **options: Any,
) -> Score:
    """Play by typing, then see your bill beside the baselines' on the same rounds.

    Typing quit, an interrupt or the end of input ends the game with the score so far.

    Args:
        env_id: the environment's id.
        task: a name or a task. The default is "clinic" where it fits the environment.
        seed: everyone who gives the same seed and settings plays the same rounds.
        name: who plays, for the result line.
        options: the environment's, such as ``error_cost=2000``.

    Returns:
        The score: `bill` (with `features`, `labels`, `mistakes` and `total`), `baselines` (a
        bill for each), `rounds` (those finished) and `line`, for the teacher.
    """
    check_name(name)
    match = Match(env_id, task, rounds, seed, options)
    env = match.scored_env()
    dialogue = (ProbingDialogue if match.game.n_features else QueryDialogue)(env, match.words)
    ledger = env.get_wrapper_attr("ledger")
    try:
        dialogue.run()
    except (Stop, KeyboardInterrupt):
        say("\n\nStopped.")
    bill = Bill.of(ledger, ledger.rounds)
    if ledger.feature_cost > bill.features * (1 + 1e-9):
        say(f"What you bought for the unfinished {match.words.round} is left out.")
    score = Score(match.title(), name, ledger.rounds, bill, baseline_bills(match, ledger.rounds))
    show_score(score, match)
    return score


def check(passed: object, hint: str) -> None:
    """Tell a student whether an exercise is solved, and if not, what to think about."""
    say("Right. The exercise is solved." if passed else f"Not yet. {hint}")
