"""What `advise` found, and the policy that acts on it."""

from dataclasses import asdict, dataclass

import numpy as np

from probing_gym.advice.candidates import Candidate, Played
from probing_gym.advice.held_out import Contender, HeldOut
from probing_gym.advice.ladder import Ladder
from probing_gym.advice.outcome import Outcome
from probing_gym.advice.policy import Policy, Stakes
from probing_gym.advice.problem import Problem
from probing_gym.advice.reading import Test
from probing_gym.advice.selection import Selection
from probing_gym.advice.steps import Node
from probing_gym.advice.substitutes import with_substitutes
from probing_gym.advice.verdict import tree_saves
from probing_gym.arrays import Array
from probing_gym.tables.columns import missing_words, type_of
from probing_gym.tasks.features import Group, Subset
from probing_gym.tasks.losses import Loss


@dataclass(frozen=True, eq=False)
class Advice:
    """A kind of policy is "panel", "tree" or "planner". The planner's is absent unless scored."""

    problem: Problem
    seed: int
    selection: Selection
    rows: HeldOut
    contenders: dict[str, Contender]
    outcomes: dict[str, Outcome]
    """Of each kind, of "all" and "nothing", and of "current" if today's practice was given."""
    kind: str
    """The kind that is saved."""
    readable: str
    """The panel or the tree: the one that is saved if the planner's is not."""
    flip_prices: dict[int | Group, float | None]
    ladders: list[Ladder]
    frontier: list[tuple[Subset, Outcome]]
    chosen: list[Subset]
    """The panel that each split would choose, at any price."""
    planner_note: str | None
    """Why the planner was not scored."""
    notes: list[str]

    @property
    def candidates(self) -> dict[str, Candidate]:
        return {kind: each.candidate for kind, each in self.contenders.items()}

    @property
    def deciding(self) -> dict[str, Loss]:
        return {kind: each.deciding for kind, each in self.contenders.items()}

    @property
    def panel(self) -> Node:
        return self._node("panel")

    @property
    def tree(self) -> Node:
        return self._node("tree")

    @property
    def buy(self) -> Subset:
        return self.panel.tests

    @property
    def held_out(self) -> list[Array]:
        """The rows of each split. With one split, no candidate saw them."""
        return self.rows.splits

    @property
    def tree_saves(self) -> bool:
        return tree_saves(self.outcomes["tree"], self.outcomes["panel"])

    def played(self, kind: str) -> Played:
        """What the candidate itself does with the rows of the `outcomes`."""
        return self.rows.replay(self.candidates[kind])

    def decisions(self, kind: str) -> Array:
        return self.played(kind).decisions(self.deciding[kind])

    def policy(self, kind: str | None = None) -> Policy:
        kind, game, unit = kind or self.kind, self.problem.game, self.problem.target.unit
        return Policy(
            describe_features(self.problem),
            game.features,
            Stakes(
                game.target, unit, game.loss, game.error_cost, game.currency, self.deciding[kind]
            ),
            with_substitutes(self.candidates[kind], self.selection),
            asdict(self.outcomes[kind].cost),
        )

    def _node(self, kind: str) -> Node:
        root = self.candidates[kind]
        assert isinstance(root, Node)
        return root


def describe_features(problem: Problem) -> list[Test]:
    table = problem.table
    names = [*table.names, *table.left_out, problem.target.name]
    return [
        Test(
            column.name,
            type_of(column),
            column.categories,
            column.unit,
            () if column.categories else (np.nanmin(column.values), np.nanmax(column.values)),
            column.convention,
            tuple(missing_words(table.reading.missing, column.name, names)),
        )
        for column in problem.columns
    ]
