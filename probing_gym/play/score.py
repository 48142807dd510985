"""The score at the end of a game."""

from dataclasses import dataclass

from probing_gym.play.asking import say, say_paragraph, say_table
from probing_gym.play.bill import Bill
from probing_gym.play.lines import Entry, write_line
from probing_gym.play.match import Match, Title
from probing_gym.text import counted, money


@dataclass(frozen=True, repr=False)
class Score:
    title: Title
    name: str
    rounds: int
    """The rounds that were finished. Every bill is for these."""
    bill: Bill
    baselines: dict[str, Bill]

    def __repr__(self) -> str:
        return f"<Score: {self.bill.total:,.6g} after {counted(self.rounds, 'round')}>"

    @property
    def line(self) -> str:
        """The result line, which a teacher can pool."""
        title, totals = self.title, [bill.total for bill in self.baselines.values()]
        game = (title.task, title.seed, title.code, self.rounds, title.horizon)
        return write_line(Entry(self.name, *game, *self.bill, min(totals, default=None)))


def show_score(score: Score, match: Match) -> None:
    words, game = match.words, match.game
    if not score.rounds:
        say(f"No {words.round} was finished, so there is no score yet.")
        return
    say(f"\n=== Your score after {counted(score.rounds, words.round)} ===")
    rows = [["", f"{words.feature}s", words.labels, words.mistakes, "total", f"per {words.round}"]]
    for name, bill in {"you": score.bill, **score.baselines}.items():
        amounts = (*bill, bill.total, bill.total / score.rounds)
        rows.append([name, *(money(amount, game.currency) for amount in amounts)])
    if not game.n_features:
        rows = [[row[0], *row[2:]] for row in rows]
    say_table(rows, right=range(1, 6))
    if score.baselines:
        say()
        say_paragraph(_about_the_baselines(score, match))
    say("\nFor your teacher, copy this line:")
    say(score.line)


def _about_the_baselines(score: Score, match: Match) -> str:
    noun = match.words.round
    how = f"The baselines played your {noun}s, and like you they started from nothing."
    if match.training_rounds:
        how = (
            f"The baselines learned from {match.training_rounds:,} other {noun}s, which are not "
            "on their bills, and then played yours without learning or buying labels."
        )
    beaten = [
        name for name, bill in score.baselines.items() if score.bill.total < bill.total - 1e-6
    ]
    return (
        f"{how} You beat {', '.join(beaten) or 'none of them'}. "
        "Luck matters in a short game: another seed can change the order."
    )
