"""What a trained agent's options `save` and `load` do. A file is JSON, with no code or pickle."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from probing_gym.errors import InputError, cause_of, whole_number
from probing_gym.files import write_whole
from probing_gym.game import Game, MonitoringGame, ProbingGame, QueryGame

MAX_BYTES = 2**27

Document = dict[str, Any]
Saved = TypeVar("Saved")


@dataclass(frozen=True)
class FileFormat:
    """One kind of saved file. Its name is ``AGENT-TRACK-SEED-DIGEST.NOUN.json``."""

    name: str
    version: int
    noun: str
    """What a file holds, such as "policy"."""

    def write(self, folder: Path, agent: str, content: Document) -> None:
        """Store `content`, which has a track and a seed. The digest keeps files apart."""
        document = {"format": self.name, "version": self.version, **content}
        text = json.dumps(document, separators=(",", ":")) + "\n"
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        stem = f"{agent}-{content['track']}-{content['seed']}-{digest}"
        write_whole(folder / f"{stem}.{self.noun}.json", text)

    def read(self, path: Path, parse: Callable[[Document], Saved]) -> Saved:
        """What `parse` makes of the file. It raises a built-in error if the content is damaged."""
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MiB")
            document = json.loads(path.read_text(encoding="utf-8"))
            if not isinstance(document, dict) or document.get("format") != self.name:
                raise ValueError("it is another kind of file")
            if whole_number("its version", document["version"], low=1) <= self.version:
                return parse(document)
        except (OSError, ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
            raise InputError(
                f"Cannot read a {self.noun} from {path}: {cause_of(error)}. Give a file or a "
                "folder that save wrote."
            ) from error
        raise InputError(
            f"{path} has format version {document['version']}, and this probing-gym reads up to "
            f"{self.version}. Upgrade probing-gym."
        )

    def find(
        self, load: object, agent: str, seed: int | None, misfit: Callable[[Document], str | None]
    ) -> Path:
        """The file `load`; or in that folder, the one for this seed in which `misfit` is None."""
        path = _path("load", load)
        files = [path]
        if path.is_dir():
            files = sorted(path.glob(f"{agent}-*-{seed}-*.{self.noun}.json"))
        if not files:
            raise InputError(
                f"{path} holds no {agent} {self.noun} for this run's seed. Use the seeds that it "
                "was saved with, or give load one file."
            )
        misfits = {file: self.read(file, misfit) for file in files}
        fitting = [file for file in files if misfits[file] is None]
        if not fitting:
            raise InputError(
                f"{files[0]} does not fit: {misfits[files[0]]}. Give the agent and the options "
                "that it was trained with, or train another."
            )
        if len(fitting) > 1:
            names = ", ".join(file.name for file in fitting)
            raise InputError(f"Several files in {path} fit: {names}. Give load one of them.")
        return fitting[0]

    def check_seed(self, trained: int | None, seed: int | None) -> None:
        """In the deploy track, the seed stands for the run, and so for its held-out rows."""
        if seed != trained:
            raise InputError(
                f"The {self.noun} was trained under another seed, so it may have seen this run's "
                "held-out rows. Score it with the seed that it was trained with."
            )


def describe(game: Game, track: str) -> dict[str, Any]:
    """What must be the same in the game that a policy is trained on and the one that it plays."""
    facts: dict[str, Any] = {"protocol": game.protocol}
    if isinstance(game, QueryGame):
        names = ["actions", "has_advice", "label_efficient", "query_price", "oracle_error"]
        facts |= {name: getattr(game, name) for name in names}
        if track == "meta":
            facts |= {"max_queries": game.max_queries, "feedback": game.graph}
        if isinstance(game, MonitoringGame):
            facts |= {"loss_matrix": game.loss_matrix, "signal_matrix": game.signal_matrix}
    elif isinstance(game, ProbingGame):
        names = ["feature_names", "classes", "label_range", "prices", "error_cost", "labels_cost"]
        facts |= {name: getattr(game, name) for name in [*names, "label_price"]}
        facts |= {
            "loss": game.loss.name,
            "loss_matrix": getattr(game.loss, "matrix", None),
            "groups": [[group.fee, group.features] for group in game.features.groups],
            "context": game.features.context,
            "columns": [game.features.owner, game.features.low, game.features.high],
            "encoding": [[item.centre, item.scale, item.categories] for item in game.features],
            "max_features": game.limits.max_features,
            "allowed_subsets": game.limits.allowed_subsets,
            "budget": game.limits.budget,
        }
    if track == "meta":  # Only there does a policy see the time and the feedback.
        facts |= {"horizon": game.horizon, "delay": game.delay}
    plain: dict[str, Any] = json.loads(json.dumps(facts, default=lambda array: array.tolist()))
    return plain


def other_game(described: Document, game: Game, track: str) -> str | None:
    """How `game` differs from the one that `describe` was given, if it does."""
    for name, value in describe(game, track).items():
        if (stored := dict(described).get(name)) != value:
            return f"it was trained with {name} {stored!r:.80}, and this game has {value!r:.80}"
    return None


def writable_folder(save: object) -> Path:
    """The folder for `save`, checked now so that no training is lost to it later."""
    folder = _path("save", save)
    nearest = next(path for path in [folder, *folder.absolute().parents] if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot save into {folder}. Give a folder that can be written to.")
    return folder


def _path(option: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise InputError(f"{option} is {value!r}. Give a path, such as {option}='policies'.")
    return Path(value).expanduser()
