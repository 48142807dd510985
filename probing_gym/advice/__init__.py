"""Which tests are worth their price, and the policy that acts on the answer.

`advise` repeats one procedure on each split of the rows. `selection` fits the additive predictor
of `learning/`, and chooses tests by the cost that `risk` expects of them. `tree` orders them.
"""

from probing_gym.advice.policy import Case, Policy, load_policy

__all__ = ["Case", "Policy", "load_policy"]
