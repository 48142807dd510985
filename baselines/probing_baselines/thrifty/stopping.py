"""In the sequential game: order the tests, and stop once the case is clear enough."""

from typing import NamedTuple

import numpy as np

from probing_baselines.thrifty.appraisal import AppraisedSearch, flip_bills
from probing_gym.arrays import Mask

STEP = 1.6
"""The bill grows by this factor between stopping points, since each needs a kernel of its own."""
HASTE = 1.5
"""Further tests must seem to repay this many times their price. They mend a smaller share of the
mistakes in a case that is nearly clear than in an average one."""


class StoppingPoint(NamedTuple):
    """Buy up to `mask`, and stop there if mistakes are then expected to cost less than `clear`."""

    mask: Mask
    clear: float


def stopping_points(search: AppraisedSearch, best: Mask) -> list[StoppingPoint]:
    """The places to stop on the way to `best`, whose tests come in order of value for money.

    A case goes on if going to some later point would cut its risk by more than it adds to the bill,
    given that it cuts each case's risk by the same share.
    """
    appraisal, features = search.appraisal, search.features
    held, masks = search.given, [search.given] if search.given.any() else []
    while (choices := best & ~held).sum() > 1:
        cost, prices = appraisal.cost(held), flip_bills(features, held) - features.cost(held)
        gains = cost + prices - appraisal.flip_costs(held, choices)
        worth = gains[choices] / np.maximum(prices[choices], 1e-9 * cost or 1.0)
        held = held | features.mask([np.flatnonzero(choices)[worth.argmax()]])
        if not masks or features.cost(held) > STEP * features.cost(masks[-1]):
            masks.append(held)
    bills = features.cost(np.array([*masks, best]))
    risks = np.array([appraisal.risk(appraisal.information(mask)) for mask in [*masks, best]])
    found = []
    for here, mask in enumerate(masks):
        cuts = np.maximum(1 - risks[here + 1 :] / (risks[here] or 1.0), 1e-3)
        found.append(StoppingPoint(mask, HASTE * ((bills[here + 1 :] - bills[here]) / cuts).min()))
    return found
