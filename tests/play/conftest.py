import pytest

from probing_gym.play import match


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """Games played in this process train their baselines briefly. Commands train in full."""
    monkeypatch.setattr(match, "TRAINING_ROUNDS", 60)


@pytest.fixture
def typing(monkeypatch):
    """Types the given answers, raising those that are exceptions, and then ends the input."""

    def start(*answers):
        left = list(answers)

        def answer(prompt):
            print(prompt)
            typed = left.pop(0) if left else EOFError
            if not isinstance(typed, str):
                raise typed
            return typed

        monkeypatch.setattr("builtins.input", answer)
        return left

    return start
