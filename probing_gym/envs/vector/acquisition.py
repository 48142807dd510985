"""One case an episode, for many sub-environments at once."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from probing_gym.arrays import Array, Floats, Mask, Values
from probing_gym.envs.acquisition import FeatureAcquisitionEnv
from probing_gym.envs.passes import Deal, read_row
from probing_gym.envs.purchase_rules import PurchaseRules
from probing_gym.envs.vector.base import Steps, final_info
from probing_gym.envs.vector.staggered import StaggeredEnv
from probing_gym.errors import InputError


class FeatureAcquisitionVectorEnv(StaggeredEnv):
    single = FeatureAcquisitionEnv
    one: FeatureAcquisitionEnv

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        super().__init__(num_envs, **options)
        self._rules = self.one.rules
        if self._rules is not None:
            self._codec = self._rules.codec
        self._passes = [copy.copy(self.one.passes) for _ in range(self.num_envs)]
        self._table_rows = np.zeros(self.num_envs * self._rounds.block, dtype=np.int64)
        """For each place in the blocks, its row of the table. Only a predictor asks."""
        self._always = ~self._never

    @property
    def _stream_length(self) -> int:
        return self.one.passes.length

    def _mask_rule(self) -> Callable[[Any], Mask]:
        return (self.one.rules or self.game).masks

    def _read_options(self, options: dict[str, Any]) -> list[Deal | None]:
        """The case that each sub-environment is asked to play, if any is."""
        rows = read_row(options)
        rows = rows if isinstance(rows, list | tuple) or np.ndim(rows) else [rows] * self.num_envs
        if len(rows) != self.num_envs:
            raise InputError(f"There are {len(rows)} rows. Give one, or {self.num_envs}.")
        return [None if row is None else self.one.passes.row(row) for row in rows]

    def _reset(self, which: Mask, seeded: Mask, cases: Any) -> tuple[Values, dict[str, Any]]:
        for index in np.flatnonzero(seeded).tolist():
            self._passes[index].restart()
            self._rounds.drop(index)
        asked = which & [case is not None for case in cases]
        for index in np.flatnonzero(asked).tolist():  # It replaces the case that was dealt last.
            self._rounds.replace(index, cases[index].values, cases[index].labels)
            self._note_rows(index, cases[index].rows)
        self._advance(np.flatnonzero(which & ~asked))
        self._state[which], self._over = 0, self._over[~which[self._over]]
        return self._with_forecasts(self._observe()), self._opening_info(which)

    def step(self, actions: Any) -> Steps:
        actions = self._check(actions)
        if self._rules is None:
            requests, predictions = self._codec.requests(actions), self._codec.choice(actions)
        else:
            requests, predictions = self._buy_or_stop(self._rules, actions)
        rewards, bills, losses, ended, indices = self._move(requests, predictions, False)
        rewards -= losses
        if self.render_mode is not None:
            self._totals = bills.copy(), losses.copy()

        if not self._resets_at_once:
            self._advance(self._over)
            self._over, info = indices, self._info(self._always, losses, bills)
        else:
            last = self._with_forecasts(self._observe(), which=False)
            info = final_info(ended, last, self._info(ended, losses, bills))
            self._state[indices] = 0
            self._advance(indices)
            info |= self._opening_info(self._always)
        return self._with_forecasts(self._observe()), rewards, ended, self._never.copy(), info

    def _buy_or_stop(self, rules: PurchaseRules, actions: Array) -> tuple[Array, Array]:
        _, buying, predictions = rules.moves(self._observe(), actions, self._rows_in_play())
        return self._codec.requests(actions) * buying, predictions

    def _with_forecasts(self, obs: Values, which: bool = True) -> Values:
        return obs if self._rules is None else self._rules.show(obs, which, self._rows_in_play())

    def _rows_in_play(self) -> Array:
        return self._table_rows[self._rounds.places]

    def _opening_info(self, which: Mask) -> dict[str, Any]:
        return self._info(which, self._zeros.copy(), self._zeros.copy())

    def _info(self, which: Mask, losses: Floats, bills: Floats) -> dict[str, Any]:
        masks = self._states.masks(self._state)
        if which is not self._always:
            masks &= which[:, None]
        which = which.copy()
        return {
            "loss": losses,
            "feature_cost": bills,
            "label_cost": self._zeros.copy(),
            "action_mask": masks.view(np.int8),
            "_loss": which,
            "_feature_cost": which,
            "_label_cost": which,
            "_action_mask": which,
        }

    def _refill(self, index: int) -> None:
        values, labels, rows = self._passes[index].take(self._rounds.block, self._generators[index])
        self._rounds.load(index, values, labels)
        self._note_rows(index, rows)

    def _note_rows(self, index: int, rows: Array) -> None:
        if self._rules is not None:
            first = self._rounds.places[index]
            self._table_rows[first : first + len(rows)] = rows

    def _bill(self, index: int) -> tuple[float, float, float]:
        if index in self._over:
            return float(self._totals[0][index]), 0.0, float(self._totals[1][index])
        return float(self._states.cost(self._state)[index]), 0.0, 0.0
