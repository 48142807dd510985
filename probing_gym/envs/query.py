"""The query rules of Russo et al. (2024): pick an action, or spend a query on the best one."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from probing_gym.envs.base import ENDING, PricedEnv
from probing_gym.envs.episode import Step
from probing_gym.envs.query_episode import QueryEpisode
from probing_gym.errors import InputError, amount, whole_number
from probing_gym.game import QueryGame
from probing_gym.game.query import QueryLayout, feedback_graph
from probing_gym.tasks.catalog import make_task
from probing_gym.tasks.sources import Stream
from probing_gym.tasks.task import DEFAULT_HORIZON, QueryTask

QUERY_SECTIONS = {
    "actions": """\
## Action Space

It is MultiDiscrete. With `action_format="box"`, each action has an entry and the largest wins, and
one more entry queries if it is above 0. With `"discrete"`, the first n numbers play an action and
the next n query.

| entries | part |
|---|---|
| 0 | The action to play. |
| 1 | 1 to query instead. When no query is left, the chosen action is played. |""",
    "observations": """\
## Observation Space

A float32 Box in [0, 1]. The entries below are those of the default task, which has five actions;
`game.decode(obs)` reads any.

| entries | part | meaning |
|---|---|---|
| 0 | elapsed | The share of the rounds that have ended. |
| 1 | queries | The share of the queries that is left. |
| 2 | arrived | 1 if feedback came with this step. If none did, the entries below are 0. |
| 3 | queried | 1 if that round was queried. |
| 4-8 | arm | The action that was played in it, one-hot. |
| 9-13 | losses | Its losses, with 0 for those that are not shown. |
| 14-18 | mask | 1 for each loss that is shown. |

A task with *advice* says what each action would do with a round's case. This round's advice then
comes first, with an entry for each action, and the advice of the feedback's round comes last.""",
    "ending": f"""\
{ENDING}
| `max_queries` | a tenth of the horizon | The most queries that an episode can spend. |
| `query_price` | 0 | What a query costs. The ledger counts it as `label_cost`. |
| `oracle_error` | 0 | The chance that a query plays another action, drawn uniformly. |""",
}


@dataclass(kw_only=True, eq=False, repr=False)
class QueryEnv(PricedEnv):
    """A game of best-action queries."""

    sections: ClassVar[dict[str, str]] = QUERY_SECTIONS

    task: Any = "bernoulli"
    max_queries: int | None = None
    query_price: float = 0.0
    oracle_error: float = 0.0
    game: QueryGame = field(init=False)

    def step(self, action: Any) -> Step:
        episode: QueryEpisode = self.open_episode()
        game, codec, row = self.game, self.game.codec, episode.row
        action = codec.check(action)

        queried = episode.queries_left > 0 and bool(codec.flag(action))
        if queried:
            episode.queries_left -= 1
            best = int(episode.losses[row].argmin())
            arm, price = (best + episode.misses[row]) % game.n_actions, game.query_price
        else:
            arm, price = int(codec.choice(action)), 0.0
        episode.last_move = (None if queried else arm, queried)

        reported = queried or not game.label_efficient
        feedback = (episode.reports[row], arm, queried) if reported else None
        loss, shown = episode.losses.item(row, arm), reported and episode.shows_loss(arm)
        return episode.result(episode.end_round(loss, price, queried, b"", shown, feedback))

    def load_task(self, label_efficient: bool) -> dict[str, Any]:
        """Load the task. Returns the fields of its game that do not depend on the feedback."""
        horizon = self.horizon or DEFAULT_HORIZON
        setting: Any = {"horizon": horizon, "label_efficient": label_efficient}
        setting["max_queries"] = self._queries(horizon)
        self.task = task = make_task(QueryTask, self.task, self.task_options, setting)
        horizon = task.horizon(self.horizon)
        return {
            "horizon": horizon,
            "delay": self.delay,
            "action_format": self.action_format,
            "actions": task.actions,
            "max_queries": self._queries(horizon),
            "query_price": amount("query_price", self.query_price),
            "oracle_error": amount("oracle_error", self.oracle_error, high=1),
            "label_efficient": label_efficient,
        }

    def query_game(self, feedback: Any, label_efficient: bool) -> QueryGame:
        """The game with this feedback, under the options."""
        rules = self.load_task(label_efficient)
        task, count = self.task, len(self.task.actions)
        kind = feedback if isinstance(feedback, str) else "graph"
        if kind == "kept" and not task.has_advice:
            raise InputError(
                f"feedback='kept' needs advice to say which actions remove a post, and task "
                f"{task.name!r} has none. Use 'phishing' or 'apple-tasting', or give "
                "QueryTask.from_losses advice of 0 to keep and 1 to remove."
            )
        return QueryGame(
            **rules,
            has_advice=task.has_advice,
            feedback=kind,
            graph=feedback_graph(feedback, count),
            layout=QueryLayout(count, task.has_advice),
        )

    def make_episode(self, stream: Stream) -> QueryEpisode:
        return QueryEpisode(self.game, stream, self.reward)

    def _queries(self, horizon: int) -> int:
        if self.max_queries is None:
            return max(1, horizon // 10)
        return min(whole_number("max_queries", self.max_queries), horizon)


@dataclass(kw_only=True, eq=False, repr=False)
class BestActionQueryEnv(QueryEnv):
    """Pick an action, or spend a query and get the best one. The losses are then shown.

    ## Description

    This is the full-feedback protocol of Russo et al. (2024). Each round hides a loss in [0, 1]
    for each of n actions. A query plays the round's best action, or the first of several. Regret
    is against the best fixed action, so queries can make it negative.

    ```python
    import gymnasium as gym
    import probing_gym

    task = probing_gym.QueryTask.from_losses([[0.25, 1.0], [0.75, 0.5]])
    env = gym.make("BestActionQuery-v0", task=task, max_queries=1)
    game = env.unwrapped.game
    env.reset(seed=0)
    env.step(game.encode(arm=0))
    obs, reward, *_ = env.step(game.encode(query=True))
    assert (game.decode(obs).feedback.arm, env.unwrapped.ledger.regret) == (1, -0.25)
    ```

    $actions

    $observations

    ## Rewards

    Each step pays for its query, and the loss of the round whose feedback arrives, if that
    feedback shows the action played. The last step pays every other loss.

    $ending
    | `feedback` | `"full"` | Which losses a round shows: all, `"bandit"`, `"kept"` or a graph. |

    `"bandit"` shows only the loss of the action played. A graph is n by n entries of 0 and 1.
    Playing action i shows loss j if entry (i, j) is 1.

    `"kept"` is for moderation, and needs a task with advice. An action whose advice is above 0.5
    removes the round's post, and then no loss is shown, even after a query. An action that keeps
    the post shows every loss.
    """

    feedback: Any = "full"

    def make_game(self) -> QueryGame:
        return self.query_game(self.feedback, label_efficient=False)


class LabelEfficientQueryEnv(QueryEnv):
    """Pick an action, or spend a query and get the best one. Only a query shows the losses.

    ## Description

    This is the label-efficient protocol of Russo et al. (2024). Each round hides a loss in [0, 1]
    for each of n actions. A query plays the round's best action, or the first of several.

    ```python
    import gymnasium as gym

    env = gym.make("probing_gym:LabelEfficientQuery-v0", max_queries=10)
    game = env.unwrapped.game
    env.reset(seed=0)
    obs, reward, *_ = env.step(game.encode(arm=3))
    assert (game.decode(obs).feedback, reward) == (None, 0)
    obs, reward, *_ = env.step(game.encode(query=True))
    print(game.decode(obs).feedback.losses)
    ```

    $actions

    $observations

    ## Rewards

    Each step pays for its query, and the loss of the queried round whose feedback arrives. The
    last step pays every other loss, so a round without a query looks free until then.

    $ending
    """

    def make_game(self) -> QueryGame:
        return self.query_game("full", label_efficient=True)
