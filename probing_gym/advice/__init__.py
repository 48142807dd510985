"""Which tests are worth their price, and the policy that acts on the answer.

`selection` fits the additive predictor of `learning/`, and chooses tests by the cost that `risk`
expects of them. `tree` orders them, and `planned` trains the planner. `readable` and
`planner_trial` score these on the rows of `held_out`, and `verdict` picks the one that `advise`
saves.
"""

from probing_gym.advice.policy import Case, Policy, load_policy

__all__ = ["Case", "Policy", "load_policy"]
