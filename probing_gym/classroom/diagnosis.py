"""The two games with tests: ordering them one at a time, and paying for the truth."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from probing_gym.agent import Agent, find_agent
from probing_gym.arrays import Floats
from probing_gym.classroom.rules import START, Document, Rules, Turn, all_rounds
from probing_gym.classroom.seat import Seat
from probing_gym.envs.rendering.words import label_text
from probing_gym.errors import InputError, switch, whole_number
from probing_gym.game import ProbingGame, Seen
from probing_gym.learning.additive.predictor import AdditivePredictor
from probing_gym.learning.predictor import rows_by_mask
from probing_gym.play.asking import in_range
from probing_gym.play.match import Match
from probing_gym.play.rules import limit_rules, mistake_rule
from probing_gym.tasks.sources import Block
from probing_gym.text import counted, quantity, show_date


class Diagnosis(Rules):
    def __init__(self, match: Match) -> None:
        super().__init__(match)
        assert isinstance(match.game, ProbingGame)
        self.game, self.words = match.game, match.words
        self._names = [self.words.glossary.get(name, name) for name in self.game.feature_names]
        self.nouns = {"case": self.words.round, "features": f"{self.words.feature}s"}
        if self.game.labels_cost:
            self.nouns["labels"] = "truths"
        self.nouns["mistakes"] = "mistakes"
        self.about_agents = (
            f"The agents first learned from {match.training_rounds:,} other {self.words.round}s, "
            f"free of charge{', but for the untrained one' * self.game.labels_cost}."
        )

    def newcomers(self) -> dict[str, Agent]:
        """A trained agent has no use for the truth, so an untrained one shows what it is worth."""
        if not self.game.labels_cost:
            return {}
        return {"untrained thrifty": find_agent("thrifty")(self.game, self.match.seed)}

    def sentences(self) -> list[str]:
        game, words = self.game, self.words
        how = "one at a time" if game.one_at_a_time else "all at once"
        truth = (
            f"You learn the truth only if you pay {self.money(game.label_price)} for it. Mistakes "
            "count whether or not you do, and those that you have not seen are added at the end."
        )
        sentences = [
            f"Keep your bill low over {counted(game.horizon, words.round)}.",
            f"Order {words.feature}s {how}, read the results, and {words.predict}.",
            mistake_rule(game),
            limit_rules(game, words),
            truth * game.labels_cost,
        ]
        return list(filter(None, sentences))

    def stakes(self) -> Floats:
        game = self.game
        fees = [group.fee for group in game.features.groups]
        matrix = np.ravel(getattr(game.loss, "matrix", 1.0)) * game.error_cost
        others = [game.label_price, game.limits.max_features or 0, game.limits.budget or 0]
        return np.concatenate([game.prices, fees, matrix, others]).round(6)

    def read_move(self, sent: Document, seen: Seen) -> tuple[Document, object]:
        game = self.game
        if "buy" in sent:
            tests = self._read_order(sent["buy"], seen)
            return {"buy": tests}, game.encode(buy=tests)
        if seen.phase == "probe" and not game.one_at_a_time:
            raise InputError(f"Order your {self.words.feature}s first, even if you want none.")
        decision = self._read_decision(sent.get("decide"))
        truth = switch("truth", sent.get("truth", False)) and game.labels_cost
        move = {"decide": decision, "truth": truth}
        return move, game.encode(prediction=decision, buy_label=truth)

    def _read_order(self, sent: object, seen: Seen) -> list[int]:
        game, test = self.game, self.words.feature
        if not isinstance(sent, list) or (game.one_at_a_time and len(sent) != 1):
            raise InputError(f"Order {f'one {test}' if game.one_at_a_time else 'a list'}.")
        tests = sorted({whole_number(f"The {test}", i, high=game.n_features - 1) for i in sent})
        if seen.phase != "probe" or seen.mask[tests].any():
            raise InputError("You have ordered that already.")
        if not game.fits(seen.mask | game.features.mask(tests)):
            raise InputError(f"That is too much. {limit_rules(game, self.words)}")
        return tests

    def _read_decision(self, sent: object) -> float:
        game = self.game
        if game.classes:
            return whole_number(f"The {self.words.prediction}", sent, high=len(game.classes) - 1)
        return in_range(sent, game.label_range)

    def case(self, seen: Seen) -> Document:
        game, features = self.game, self.game.features
        may_buy = (game.limits.addable(seen.mask) & (seen.phase == "probe")).tolist()
        bought = (seen.mask & ~features.context).tolist()
        unpaid = [g for g in features.groups if not any(bought[i] for i in g.features)]
        cards: list[dict[str, Any]] = []
        for index, feature in enumerate(features):
            card = self._card(index, seen) | {"index": index, "open": may_buy[index]}
            fees = {group.name: group.fee for group in unpaid if index in group.features}
            cards.append(card | {"price": feature.price, "fees": fees})
        return {
            "kind": "tests" if game.one_at_a_time else "truth",
            "known": [card for card in cards if features.context[card["index"]]],
            "tests": [card for card in cards if not features.context[card["index"]]],
            "may_decide": game.one_at_a_time or seen.phase == "predict",
            "question": f"Your {self.words.prediction}",
            "decisions": game.classes,
            "range": None if game.classes else [quantity(end, 6) for end in game.label_range],
            "truth_price": game.label_price if game.labels_cost else None,
        }

    def _card(self, index: int, seen: Seen) -> Document:
        feature = self.game.features[index]
        return {
            "name": self._names[index],
            "about": self.words.measures.get(feature.name, ""),
            "normal": self.words.normal.get(feature.name, ""),
            "result": feature.describe(seen.values) if seen.mask[index] else None,
        }

    def outcome(self, before: Seen, move: Document, after: Seen) -> Document:
        game, feedback = self.game, after.feedback
        lines = [f"Your {self.words.prediction}: {label_text(game, move['decide'])}."]
        if feedback is None:
            verdict, headline = "unknown", "You will not know"
            lines.append("If it was a mistake, it is added to your bill at the end.")
        else:
            cost = game.error_cost * float(game.loss(move["decide"], feedback.label))
            verdict = "right" if move["decide"] == feedback.label else "wrong"
            headline = verdict.capitalize()
            if not game.classes:
                off = abs(move["decide"] - feedback.label)
                verdict, headline = "estimate", f"Off by {quantity(off, 3)}"
            lines.append(f"The truth: {label_text(game, feedback.label)}.")
            lines += [f"The mistake costs {self.money(cost)}."] * (cost > 0)
        lines.append(f"You spent {self.money(game.cost(before.mask))} on {self.nouns['features']}.")
        lines += [f"You paid {self.money(game.label_price)} for the truth."] * move["truth"]
        return {"verdict": verdict, "headline": headline, "lines": lines}

    def turns(self, seat: Seat) -> list[Turn]:
        if not seat.ledger.rounds:
            return []
        cases = (list(seen) for _, seen in groupby(seat.seen, key=lambda seen: seen.round))
        decisions = seat.ledger.predictions_and_labels()[0].tolist()
        finished = zip(cases, decisions, seat.ledger.labels_bought.tolist(), strict=False)
        return [self._turn(*case) for case in finished]

    def _turn(self, seen: list[Seen], action: float, paid: bool) -> Turn:
        game, last, decision = self.game, seen[-1], label_text(self.game, action)
        situations, shown, choices = [START], list[str](), list[tuple[str, str]]()
        for before, after in pairwise(seen):
            if new := np.flatnonzero(after.mask & ~before.mask).tolist():
                choices += [(situations[0], f"order {' + '.join(self._names[i] for i in new)}")]
                situations = [self._situation(index, last) for index in new]
                shown += [self._result(index, last) for index in new]
        said = f"say {decision}" if game.classes else self.words.predict
        choices += [(at, said + ", and buy the truth" * paid) for at in situations]
        played = int(action) if game.classes else action
        return Turn(shown, choices, decision, last, played, paid)

    def _result(self, index: int, seen: Seen) -> str:
        return f"{self._names[index]}: {self.game.features[index].describe(seen.values)}"

    def _situation(self, index: int, seen: Seen) -> str:
        """A result. A number counts only as above the median of past cases, or not."""
        feature = self.game.features[index]
        if feature.categories:
            return self._result(index, seen)
        median = self._medians[index]
        side = "above" if feature.results(seen.values)[0] > median else "up to"
        limit = show_date(median) if feature.is_date else f"{quantity(median)} {feature.unit}"
        return f"{self._names[index]}: {side} {limit}".strip()

    def truths(self) -> list[str]:
        return [label_text(self.game, label) for label in self.cases[1]]

    def expected_losses(self, turns: Sequence[Turn]) -> Floats:
        game, (past_values, past_labels) = self.game, self._past
        values = np.array([turn.seen.values for turn in turns])
        masks = np.array([turn.seen.mask for turn in turns])
        actions = np.array([turn.action for turn in turns])[:, None]
        forecasts = self._predictor.predict(values, masks)
        if game.classes:
            losses = (game.loss(actions, np.arange(len(game.classes))) * forecasts).sum(axis=1)
        else:  # The truth is the forecast, plus one of its errors on past cases with these tests.
            losses = np.zeros(len(turns))
            for mask, rows in rows_by_mask(masks):
                every = np.broadcast_to(mask, (len(past_labels), len(mask)))
                errors = past_labels - self._predictor.predict(past_values.astype(float), every)
                losses[rows] = game.loss(actions[rows], forecasts[rows, None] + errors).mean(axis=1)
        expected: Floats = game.error_cost * losses
        return expected

    @cached_property
    def _past(self) -> Block:
        """The cases that the baselines learn from. The class plays none of them."""
        return all_rounds(self.match.training_env())

    @cached_property
    def _medians(self) -> list[float]:
        return [float(np.median(f.results(self._past[0])[:, 0])) for f in self.game.features]

    @cached_property
    def _predictor(self) -> AdditivePredictor:
        values, labels = self._past
        everything = np.ones((len(labels), self.game.n_features), dtype=bool)
        return AdditivePredictor(self.game).fit(values.astype(float), everything, labels)
