"""The planner: from complete rows to a plan of what to buy, when to stop and what to say."""

from probing_gym.learning.planning.planner import cannot_plan, make_plan, train_plan
from probing_gym.learning.planning.plans import PurchasePlan
from probing_gym.learning.planning.stored import plan_from_data, plan_to_data

__all__ = [
    "PurchasePlan",
    "cannot_plan",
    "make_plan",
    "plan_from_data",
    "plan_to_data",
    "train_plan",
]
