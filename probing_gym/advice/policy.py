"""A saved answer: on live cases, on a data frame, in a file, and as an agent."""

import datetime as dt
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from probing_gym.advice.case import Case, Procedure, Stakes
from probing_gym.advice.filled import fill_frame
from probing_gym.advice.policy_file import MARK, policy_text, read_policy
from probing_gym.advice.steps import Node
from probing_gym.agent import ProbingAgent, Training
from probing_gym.arrays import Floats, Mask
from probing_gym.errors import InputError
from probing_gym.files import check_output, write_whole
from probing_gym.game import Game, Seen
from probing_gym.tables.options import listed
from probing_gym.tasks.encoding import decode
from probing_gym.text import EPOCH

__all__ = ["Case", "Policy", "Stakes", "load_policy"]


class Policy(Procedure):
    """What `advise --save` writes and `load_policy` reads. It never changes.

    Attributes:
        tests: the names of the tests that it may ask for.
        substitutes: those that it may ask for, on request, in place of unavailable ones.
        context: the names of the free results that it asks for first.
        target: what it decides.
        classes: the possible decisions. A number has none.
        cost_per_case: what `advise` estimated, as ``{"mean": ..., "low": ..., "high": ...}``.
    """

    def __repr__(self) -> str:
        return f"<Policy for {self.target!r} with tests {self.tests}>"

    def start(self, unavailable: Iterable[str] | str = (), *, substitute: bool = False) -> Case:
        """A new case. Tests that are `unavailable` are neither asked for nor paid for.

        With `substitute`, the next best test takes the place of one, if it is worth its price.
        """
        return Case(self, unavailable, substitute)

    def apply(
        self, frame: Any, unavailable: Iterable[str] | str = (), *, substitute: bool = False
    ) -> Any:
        """A copy of a pandas data frame, with the columns that `probing-gym apply` adds."""
        return fill_frame(self, frame, listed(unavailable), substitute)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it for `load_policy`. It replaces an earlier policy, and no other file."""
        check_output("save", _path(path), (), MARK)
        write_whole(Path(path), policy_text(self))

    def as_agent(self) -> tuple[type["PolicyAgent"], dict[str, Any]]:
        """The agent class and the options through which `evaluate` plays this policy."""
        return PolicyAgent, {"policy": self}


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read the policy that `probing-gym advise --save` wrote. Nothing in the file is run."""
    return read_policy(_path(path), Policy)


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is {path!r}. Give the path of a policy's file.")
    return Path(path)


class PolicyAgent(ProbingAgent):
    """Plays a policy in any game whose features have its tests' names. It learns nothing.

    A test that the game's limits do not allow is unavailable.
    """

    def __init__(self, game: Game, seed: int | None = None, *, policy: Policy) -> None:
        super().__init__(game, seed)
        self._policy = policy
        self._unfinished: tuple[Case, Mask, Floats] | None = None
        self._needed = {
            name: self.game.features.index(name) for name in policy.context + policy.tests
        }
        if set(policy.classes) != set(self.game.classes):
            raise InputError(
                f"The policy's classes are {list(policy.classes)}, and this task's are "
                f"{list(self.game.classes)}. Score it on a table like the one that it came from."
            )
        is_panel = isinstance(policy._candidate, Node) and policy._candidate.rule is None
        if not (is_panel or self.game.one_at_a_time):
            raise InputError(
                "This policy orders tests one at a time. Use SequentialProbing-v0, or save it "
                "with --policy panel."
            )

    def train(self, training: Training) -> None:
        """There is nothing to learn, so nothing is spent."""

    def probe(self, seen: Seen) -> list[str]:
        return self.probe_more(seen) if self.game.one_at_a_time else list(self._needed)

    def probe_more(self, seen: Seen) -> list[str]:
        return self._case(seen, self.game.limits.addable(seen.mask)).next_tests

    def predict(self, seen: Seen) -> float | str:
        return self._case(seen, np.zeros_like(seen.mask)).decision

    def wants_label(self, seen: Seen) -> bool:
        return False

    def _case(self, seen: Seen, for_sale: Mask) -> Case:
        """This round's case, taken on until it is decided or wants a test that is for sale."""
        results, case = decode(self.game.features, seen.values[None])[0], self._policy.start()
        if self._unfinished is not None:  # To start each step afresh would be slow for a plan.
            earlier, mask, known = self._unfinished
            goes_on = (mask <= seen.mask).all() and (mask < seen.mask).any()
            if goes_on and np.array_equal(known[mask], results[mask], equal_nan=True):
                case = earlier
        while tests := {name: self._needed[name] for name in case.next_tests}:
            held = {name: self._raw(i, results[i]) for name, i in tests.items() if seen.mask[i]}
            if held:
                case.tell(held)
            elif for_sale[list(tests.values())].any():
                break
            else:
                case.skip(*tests)
        self._unfinished = None if case.done else (case, seen.mask.copy(), results)
        return case

    def _raw(self, index: int, result: float) -> Any:
        feature = self.game.features[index]
        if np.isnan(result):
            return None
        if feature.categories:
            return feature.categories[int(result)]
        return EPOCH + dt.timedelta(result) if feature.is_date else float(result)
