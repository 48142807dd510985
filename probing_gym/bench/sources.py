"""Which code a result was made with."""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.metadata
import itertools
import os
import platform
import sys
import uuid
import warnings
from pathlib import Path

from probing_gym.bench.staleness import edited_since_import

DISTRIBUTIONS = {"sklearn": "scikit-learn"}
LARGE = ("gymnasium", "numpy", "pandas", "scipy", "sklearn", "stable_baselines3", "torch")
"""Too large to read through, so they always count by their version."""
RECORDED = (
    "probing-gym",
    "gymnasium",
    "numpy",
    "scipy",
    "stable-baselines3",
    "sb3-contrib",
    "torch",
)
RULES = (
    "agent.py",
    "sb3.py",
    "envs/*.py",
    "game/*.py",
    "scoring/*.py",
    "tasks/*.py",
    "bench/referee.py",
    "bench/scenario.py",
    "bench/sealed*.py",
)


@functools.cache
def rules_digest() -> str:
    """A digest of the code that draws rounds and scores them, with NumPy's version."""
    home = Path(__file__).parents[1]
    texts = [_text(path) for pattern in RULES for path in sorted(home.glob(pattern), key=str)]
    return hashlib.sha256(b"".join([*texts, str(version_of("numpy")).encode()])).hexdigest()


def versions() -> dict[str, str]:
    """The versions that are stored with each run."""
    found = {name: version for name in RECORDED if (version := version_of(name))}
    return {"python": platform.python_version(), **found}


def source_digests(module: str) -> dict[str, str]:
    """What identifies a module, and each module that it imports.

    Its own package, and code that is not installed, count by their text. Other packages count by
    their version. probing-gym's own rules are part of a setting's identity.
    """
    package = module.partition(".")[0]
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in found or top in sys.stdlib_module_names or top == "probing_gym":
            continue
        path = _source_file(name)
        if path is None:
            continue
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        if installed and (top != package or top in LARGE):
            found[top] = version_of(top) or ""
            continue
        source = _text(path)
        found[name] = hashlib.sha256(source).hexdigest()
        if edited_since_import(name, path, found[name]):
            warnings.warn(
                f"{path} has changed since it was imported, so these runs match no stored ones. "
                "Reload the module, or restart Python.",
                stacklevel=1,
            )
            found[name] = uuid.uuid4().hex
        if path.suffix == ".py":
            inside = name if path.stem == "__init__" else name.rpartition(".")[0]
            waiting += _imports(source, inside)
    return found


def _source_file(name: str) -> Path | None:
    """Where a module is, found without running any code."""
    search, spec = None, None
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):
        loaded = sys.modules.get(".".join(parts[:depth]))
        spec = getattr(loaded, "__spec__", None) or importlib.machinery.PathFinder.find_spec(
            ".".join(parts[:depth]), search
        )
        if spec is None:
            return None
        search = list(spec.submodule_search_locations or [])
    origin = spec.origin if spec else None
    return Path(origin) if origin and os.path.isfile(origin) else None


@functools.lru_cache(maxsize=256)
def _imports(source: bytes, inside: str) -> tuple[str, ...]:
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            for alias in node.names:  # `import a.b` brings `a` as well.
                names += itertools.accumulate(alias.name.split("."), "{}.{}".format)
        elif isinstance(node, ast.ImportFrom):
            parents = [inside.rsplit(".", node.level - 1)[0]] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)


@functools.cache
def version_of(package: str) -> str | None:
    try:
        return importlib.metadata.version(DISTRIBUTIONS.get(package, package))
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return None


def _text(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")
