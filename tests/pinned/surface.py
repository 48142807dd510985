"""The public surface, as one line for each thing that a program may rely on.

Run as a script, it records the lines that no file holds yet, in the file that it is given.
"""

import importlib
import inspect
import re
import sys
from pathlib import Path

import click
import gymnasium as gym

import probing_gym
from probing_gym import QueryTask, Task
from probing_gym.agent import agent_names, find_agent
from probing_gym.cli import main
from probing_gym.tasks.catalog import PROBING_TASKS, QUERY_TASKS, factory

HERE = Path(__file__).parent
MADE_BY_US = {
    "Game",
    "Ledger",
    "Policy",
    "Report",
    "Result",
    "Task",
    "Training",
    "Feedback",
    "Seen",
}
"""Users are handed classes whose names end so, and never call their constructors."""


def recorded():
    files = sorted(HERE.glob("surface-*.txt"))
    return {line for file in files for line in file.read_text(encoding="utf-8").splitlines()}


def arguments(name, function):
    """Each argument's name, its place if it has one, and its default if that is a plain value."""
    functions = [function]
    if inspect.isclass(function):  # Options that a class passes on to its parents count too.
        functions = [vars(c)["__init__"] for c in function.__mro__[:-1] if "__init__" in vars(c)]
    met = {"self", "cls"}
    for depth, each in enumerate(functions):
        parameters = [p for p in inspect.signature(each).parameters.values() if p.name not in met]
        for place, one in enumerate(parameters):
            is_the_parents_own = depth and one.kind is not one.KEYWORD_ONLY
            if is_the_parents_own or one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL):
                continue
            met.add(one.name)
            yield f"{name}({one.name})"
            if one.kind is not one.KEYWORD_ONLY:
                yield f"{name}({one.name}) is argument {place}"
            if isinstance(one.default, str | int | float | None):
                yield f"{name}({one.name}={one.default!r})"
        if not any(one.kind is one.VAR_KEYWORD for one in parameters):
            break


def python_names():
    reference = (HERE.parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    for module in map(importlib.import_module, re.findall(r"^## `([\w.]+)`", reference, re.M)):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            if not name.endswith((*MADE_BY_US, "Error")):
                yield from arguments(f"{module.__name__}.{name}", getattr(module, name))
    members = reference.split("### Members\n")[1].split("\n## ")[0]
    for name, listed in re.findall(r"^\| `(\w+)` \| (.*?) \|$", members, re.M):
        for member in re.findall(r"`(\w+)`", listed):  # test_api.py shows that each exists.
            yield f"{name}.{member}"
            if inspect.isroutine(method := getattr(getattr(probing_gym, name), member, None)):
                yield from arguments(f"{name}.{member}", method)
    for name in ("Seen", "QuerySeen", "Feedback", "QueryFeedback"):
        for place, field in enumerate(getattr(probing_gym, name)._fields):
            yield f"{name}.{field} is field {place}"


def registered_names():
    for env_id, spec in gym.registry.items():
        if "probing_gym" in str(spec.entry_point):
            yield from arguments(f"environment {env_id}", type(gym.make(env_id).unwrapped))
            yield from [f"environment {env_id} has a vector form"] * bool(spec.vector_entry_point)
    for kind, names in ((Task, PROBING_TASKS), (QueryTask, QUERY_TASKS)):
        for name in names:
            yield f"{kind.__name__} {name}"
            options = inspect.signature(factory(kind, name)).parameters
            yield from (f"{kind.__name__} {name}({option})" for option in options)
    for name in agent_names():
        yield f"agent {name} is {find_agent(name).__name__}"


def flags():
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            is_option = isinstance(parameter, click.Option)
            for flag in parameter.opts + parameter.secondary_opts if is_option else ["ARGUMENT"]:
                yield f"probing-gym {name} {flag}"
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"probing-gym {name} {flag} {choice}"


def surface():
    return {*python_names(), *registered_names(), *flags()}


if __name__ == "__main__":
    new = sorted(surface() - recorded())
    Path(sys.argv[1]).write_text("".join(f"{line}\n" for line in new), encoding="utf-8")
