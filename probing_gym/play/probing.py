"""The questions and answers of the four probing games."""

from typing import Any

import gymnasium as gym
import numpy as np

from probing_gym.arrays import Array, Mask
from probing_gym.envs.rendering.words import label_text, price_text, shorten
from probing_gym.errors import InputError
from probing_gym.game import ProbingGame
from probing_gym.play.asking import (
    MOST_REPEATED,
    Menu,
    ask,
    in_range,
    read_number,
    read_yes,
    say,
    say_paragraph,
    say_table,
)
from probing_gym.play.rules import limit_rules, probing_rules
from probing_gym.play.wording import Vocabulary
from probing_gym.text import money, number, quantity


class ProbingDialogue:
    """A person plays `env`, and is told only what its observations and rewards hold."""

    def __init__(self, env: gym.Env[Any, Any], words: Vocabulary) -> None:
        self.env, self.words = env, words
        self.game: ProbingGame = env.get_wrapper_attr("game")
        self.seen = self.game.decode(env.reset()[0])
        self.paid = 0.0
        classes = self.game.classes
        self._features = Menu(words.feature, self.game.feature_names, glossary=words.glossary)
        self._classes = Menu(words.prediction, classes, numbered=not "".join(classes).isascii())
        self._moves: dict[int, Any] = {}
        """Each round's prediction or weights, until its label arrives."""

    def run(self) -> None:
        game = self.game
        say_paragraph(probing_rules(game, self.words))
        for index in range(game.horizon):
            say(f"\n=== {self.words.round.capitalize()} {index + 1:,} of {game.horizon:,} ===")
            self._show_results(game.features.context)
            if index == 0 or game.n_features <= MOST_REPEATED:
                self._show_prices()
            if game.takes_weights:
                self._linear_round()
            elif game.one_at_a_time:
                self._predict(self._buy_one_at_a_time())
            else:
                self._step(buy=self._ask_purchase())
                self._show_purchase(self.seen.mask)
                self._predict(None)
            self._show_feedback()
            say(f"  Bill so far: {self._money(self.paid)}")

    def _buy_one_at_a_time(self) -> int | None:
        """Buy until the player has enough. Returns a class, if one was typed in place of more."""
        words = self.words

        def read(typed: str) -> Mask | int:
            if not typed or typed.isdecimal() or self._features.has(typed):
                return self._read_purchase(typed)
            if self._classes.has(typed):
                return self._classes.one(typed)
            if typed.lower() in ("all", "none") or not self._classes.starting(typed):
                return self._read_purchase(typed)
            if self._features.starting(typed):
                either = f"a {words.feature} or a {words.prediction}"
                raise InputError(f"{typed!r} could be {either}. Type more of it.")
            return self._classes.one(typed)

        while self.game.limits.addable(self.seen.mask).any():
            answer = ask(f"Buy {words.feature}s, or Enter to {words.predict}", read, self._explain)
            if isinstance(answer, int):
                return answer
            if not answer.any():
                break
            for feature in np.flatnonzero(answer):
                self._step(buy=feature)
            self._show_purchase(answer)
        return None

    def _ask_purchase(self) -> Mask:
        prompt = f"Buy all your {self.words.feature}s at once, or Enter for none"
        return ask(prompt, self._read_purchase, self._explain)

    def _read_purchase(self, typed: str) -> Mask:
        game, held = self.game, self.seen.mask
        if typed.lower() in ("all", "none") and not self._features.has(typed):
            wanted: Mask = ~held & (typed.lower() == "all")
        else:
            wanted = game.features.mask(self._features.several(typed))
        if (wanted & held).any():
            raise InputError(f"You already have {game.feature_names[(wanted & held).argmax()]}.")
        if not game.fits(wanted | held):
            raise InputError(f"That is too much. {limit_rules(game, self.words)}")
        return wanted

    def _predict(self, prediction: float | None) -> None:
        game = self.game
        if prediction is None:
            prompt = f"Your {self.words.prediction} ({self._choices()})"
            prediction = ask(prompt, self._read_prediction, self._explain)
        prompt = f"Buy the true answer for {self._money(game.label_price)}? (y/n)"
        buy_label = game.labels_cost and ask(prompt, read_yes, self._explain)
        self._moves[self.seen.round] = prediction
        self._step(prediction=prediction, buy_label=buy_label)

    def _choices(self) -> str:
        if not self.game.classes:
            return " to ".join(quantity(end, 6) for end in self.game.label_range)
        named = [f"{self._classes.number(i)} {name}" for i, name in enumerate(self.game.classes)]
        return shorten(" / ".join(name.strip() for name in named), 200)

    def _read_prediction(self, typed: str) -> float:
        if self.game.classes:
            return self._classes.one(typed)
        return in_range(read_number(typed), self.game.label_range)

    def _linear_round(self) -> None:
        game, wanted = self.game, self._ask_purchase()
        columns = np.flatnonzero(game.features.columns(wanted)).tolist()

        def read(typed: str) -> Array:
            given = [read_number(word) for word in typed.replace(",", " ").split()]
            if len(given) != len(columns):
                raise InputError(f"Type one number for each of the {len(columns)}, with spaces.")
            weights = np.zeros(game.n_columns)
            weights[columns] = given
            game.encode(weights=weights)  # It refuses a weight that is out of reach.
            return weights

        prompt = f"Weights for {shorten(', '.join(map(self._column_name, columns)), 200)}"
        weights = ask(prompt, read, self._explain) if columns else read("")
        self._moves[self.seen.round] = weights
        self._step(buy=wanted, weights=weights)

    def _column_name(self, column: int) -> str:
        owner = self.game.features.owner[column]
        if owner < 0:
            return "the constant"
        feature = self.game.features[owner]
        if len(feature.columns) == 1:
            return feature.name
        return (
            f"{feature.name} {(feature.categories or feature.columns)[column - feature.columns[0]]}"
        )

    def _step(self, **move: Any) -> None:
        obs, reward, *_ = self.env.step(self.game.encode(**move))
        self.seen = self.game.decode(obs)
        self.paid -= float(reward)

    def _explain(self) -> None:
        say_paragraph(probing_rules(self.game, self.words))
        self._show_prices()
        for name, measures in self.words.measures.items():
            normal = self.words.normal.get(name)
            say_paragraph(f"{name}: {measures}{f' Normal: {normal}.' if normal else ''}", "  ")
        self._show_results(self.seen.mask)

    def _show_prices(self) -> None:
        features, rows = self.game.features, []
        for index in np.flatnonzero(~features.context).tolist():
            name = features.names[index]
            groups = ", ".join(group.name for group in features.groups if index in group.features)
            price = price_text(self.game, index).removesuffix(" +")
            meaning = self.words.glossary.get(name, "")
            rows.append(
                [self._features.number(index), name, meaning, price, groups and f"+ {groups}"]
            )
        say_table(rows, right=(0, 3))
        fees = [f"{group.name} {self._money(group.fee)}" for group in features.groups]
        if fees:
            say_paragraph(f"Paid once a {self.words.round}: {', '.join(fees)}", indent="  ")

    def _show_results(self, mask: Mask, values: Array | None = None) -> None:
        values = self.seen.values if values is None else values
        for index in np.flatnonzero(mask).tolist():
            feature = self.game.features[index]
            meaning = self.words.glossary.get(feature.name, feature.name)
            say(f"  > {shorten(meaning, 36)}: {shorten(feature.describe(values), 36)}")

    def _show_purchase(self, mask: Mask) -> None:
        self._show_results(mask & ~self.game.features.context)
        if mask.any():
            spent = self._money(self.game.cost(self.seen.mask))
            say(f"  Spent on this {self.words.round}: {spent}")

    def _show_feedback(self) -> None:
        game, feedback = self.game, self.seen.feedback
        if feedback is None:
            say("  No answer is shown now. Every mistake is on the bill by the end.")
            return
        prediction, said = self._moves.pop(feedback.round), ""
        if game.delay:
            say(f"  The answer for {self.words.round} {feedback.round + 1:,} has come.")
        if game.takes_weights:
            self._show_results(feedback.mask, feedback.values)
            prediction = np.clip(prediction @ feedback.values, *game.label_range)
            said = f"Your weights predicted {number(prediction)}. "
        cost = self._money(game.error_cost * float(game.loss(prediction, feedback.label)))
        truth = shorten(label_text(game, feedback.label), 200)
        if not game.classes or np.ndim(feedback.label):
            say(f"  {said}The answer: {truth}. Your error costs {cost}.")
        elif prediction == feedback.label:
            say(f"  Right: {truth}.")
        else:
            say(f"  Wrong: the answer was {truth}. The mistake costs {cost}.")

    def _money(self, value: float) -> str:
        return money(value, self.game.currency)
