"""The pilot study behind ``predictors="fitted"``: rows that are never played, and their bill."""

from probing_gym.bench.scenario import PreparedScenario
from probing_gym.errors import InputError
from probing_gym.game import Game, ProbingGame
from probing_gym.learning.fitted_class import fitted_class
from probing_gym.tasks.predictors import Predictors
from probing_gym.tasks.sources import Stream

PILOT_ROWS = 1_000


def pilot_class(
    scenario: PreparedScenario, game: Game, seed: int
) -> tuple[Predictors, dict[str, float]]:
    """A class fitted on a sample of the unscored rows, and what those rows would have cost."""
    spare = scenario.unscored
    if spare is None or scenario.setting.track != "online" or not isinstance(game, ProbingGame):
        raise InputError(
            "predictors=fitted needs rows that are never played, which only the online tables of "
            "full-v2 keep. Elsewhere, give what probing_gym.fitted_class makes of your own rows."
        )
    count = min(PILOT_ROWS, spare.rows or 0)
    values, labels = Stream(spare.source, seed, count).take(count)
    return fitted_class(game, values, labels), {"steps": count, "cost": count * game.row_price}
