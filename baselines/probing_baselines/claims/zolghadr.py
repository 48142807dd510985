"""The claims of Zolghadr et al. (2013), Online Learning with Costly Features and Labels."""

import math
from functools import partial
from typing import Any

from probing_baselines.claims.elimination import Elimination
from probing_baselines.claims.experiments import (
    Control,
    Experiment,
    Sweep,
    exact,
    fit_exponent,
    regrets,
)
from probing_baselines.claims.study import Results, Study
from probing_baselines.claims.trials import Trial
from probing_gym.bench.claims import Check

FREE, COSTLY = "FreeLabelProbing-v0", "CostlyLabelProbing-v0"
ROOT, TWO_THIRDS, CUBE_ROOT = (1 / 2, 0.1), (2 / 3, 0.1), (1 / 3, 0.1)
WIDEST_GAPS = {"xor": 0.5, "hard-linear": 0.5, "hard-label": 0.25}


def free_labels(quick: bool) -> list[Experiment]:
    # Before about 1,000 rounds of hard-linear, ELP has hardly left uniform play.
    linear: dict[str, Any] = {"task": "hard-linear", "shortest": 1_000, "runs": 4}
    return [
        over_horizons(quick, "xor", "elp", FREE, ROOT, runs=14, task="xor"),
        over_horizons(quick, "hard-linear", "elp", FREE, ROOT, **linear),
        over_horizons(quick, "hard-linear", "lqdexp3", FREE, ROOT, **linear),
        fixed_gap(quick, "elp", FREE, "hard-linear"),
        fixed_gap(quick, "lqdexp3", FREE, "hard-linear"),
    ]


def subsets(quick: bool) -> list[Experiment]:
    horizon, runs = (2_000, 8) if quick else (8_000, 12)

    def trials(agent: Any, printed: bool) -> dict[int, Trial]:
        return {
            math.comb(width, width // 2): Trial(
                agent,
                FREE,
                {
                    "task": "xor",
                    "horizon": horizon,
                    "task_options": {"n_features": width, "printed": printed},
                },
                smoothed=not printed,
            )
            for width in (4, 6, 8, 10)
        }

    variable = "subsets of half the features, J"
    printed = trials(Elimination, printed=True)
    return [
        Sweep("xor", "elp", variable, trials("elp", printed=False), runs, ROOT),
        Sweep("xor as printed", "elimination", variable, printed, 12, ROOT, as_printed=True),
        fixed_gap(quick, "elp", FREE, "xor"),
    ]


def dimension(quick: bool) -> list[Experiment]:
    horizon, runs = (6_000, 4) if quick else (30_000, 5)

    def sweep(agent: str) -> Sweep:
        trials = {
            width: Trial(
                agent,
                FREE,
                {"task": "hard-linear", "horizon": horizon, "task_options": {"n_features": width}},
                smoothed=False,
                cover=5,  # Up to five features, this cover has every support.
            )
            for width in (1, 2, 3, 4, 5)
        }
        return Sweep("hard-linear", agent, "features, d", trials, runs)

    return [sweep("elp"), sweep("lqdexp3"), fixed_gap(quick, "lqdexp3", FREE, "hard-linear")]


def compare_growth(results: Results) -> list[Check]:
    """LQDExp3 beside ELP, and beside the growth of its bound, as proved and as printed."""
    (elp, elp_runs), (lqdexp3, runs) = results[:2]
    widths, fitted, of_elp = list(lqdexp3.trials), lqdexp3.fit(runs), elp.fit(elp_runs).mean
    pairs = zip(regrets(runs), regrets(elp_runs), strict=True)
    share = max(own.mean / other.mean for own, other in pairs)
    # Theorem 2.4 with all limits 1 and prices of 1/2. Its logarithm does not depend on d.
    bounds = [[math.sqrt(d * (4 + d / 2) * (7 + d / 2))] for d in widths]
    printed = fit_exponent(widths, bounds).mean

    def slower(than: str, limit: float, as_printed: bool = False) -> Check:
        what = f"lqdexp3: exponent, against {than}"
        return Check(what, fitted, f"under {limit:.2f}", fitted.mean < limit, as_printed)

    return [
        Check("lqdexp3: regret / elp's, at most", exact(share), "under 1", share < 1),
        slower("elp's", of_elp),
        slower("the proof's 3/2", 3 / 2),
        slower("the printed bound's + 0.1", printed + 0.1, as_printed=True),
    ]


def costly_labels(quick: bool) -> list[Experiment]:
    agents = ("revealing", "cost-aware")
    return [
        *(
            over_horizons(quick, "hard-label", agent, COSTLY, TWO_THIRDS, 6, task="hard-label")
            for agent in agents
        ),
        *(fixed_gap(quick, agent, COSTLY, "hard-label", label_price=0.1) for agent in agents),
    ]


def label_price(quick: bool) -> list[Experiment]:
    horizon, runs = (2_000, 20) if quick else (16_000, 12)
    agents = ("revealing", "cost-aware")

    def sweep(agent: str) -> Sweep:
        options = {"task": "hard-label", "horizon": horizon}
        trials = {
            price: Trial(agent, COSTLY, {**options, "label_price": price}) for price in (1, 8, 64)
        }
        return Sweep("hard-label", agent, "price of a label", trials, runs, CUBE_ROOT)

    return [
        *map(sweep, agents),
        *(fixed_gap(quick, agent, COSTLY, "hard-label", label_price=0.1) for agent in agents),
    ]


def cheap_labels(quick: bool) -> list[Experiment]:
    """The revealing action pays for every feature too, so there all prices must fall."""
    sweep = partial(over_horizons, quick, env_id=COSTLY)
    cheap: dict[str, Any] = {"label_price": 1e-4, "price_scale": 1e-4}
    return [
        sweep("xor, a label at 1", "cost-aware", exponent=TWO_THIRDS, runs=4, task="xor"),
        sweep("xor, a label at 0.0001", "cost-aware", exponent=ROOT, runs=24, task="xor", **cheap),
        sweep(
            "hard-linear, all nearly free",
            "revealing",
            exponent=ROOT,
            runs=10,
            task="hard-linear",
            **cheap,
        ),
        fixed_gap(quick, "revealing", COSTLY, "hard-label", **cheap),
        fixed_gap(quick, "cost-aware", COSTLY, "hard-label", **cheap),
    ]


def over_horizons(
    quick: bool,
    title: str,
    agent: str,
    env_id: str,
    exponent: tuple[float, float],
    runs: int,
    shortest: int = 250,
    **options: Any,
) -> Sweep:
    horizons = [shortest * times for times in ((1, 4, 16) if quick else (2, 8, 32, 128))]
    trials = {
        horizon: Trial(agent, env_id, {**options, "horizon": horizon}) for horizon in horizons
    }
    return Sweep(title, agent, "rounds, T", trials, runs, exponent)


def fixed_gap(quick: bool, agent: str, env_id: str, task: str, **options: Any) -> Control:
    gap = WIDEST_GAPS[task]
    options |= {"task": task, "horizon": 4_000 if quick else 16_000, "task_options": {"gap": gap}}
    trial = Trial(agent, env_id, options, smoothed=False)
    return Control(f"{task} with a fixed gap of {gap:g}", agent, trial, runs=4)


ZOLGHADR = (
    Study(
        "free-labels",
        "With free labels, the regret of ELP and of LQDExp3 grows as T^(1/2).",
        "Zolghadr et al. (2013), Theorems 2.1, 2.2, 2.4 and 2.5",
        free_labels,
    ),
    Study(
        "subsets",
        "On XOR, regret grows as the square root of the number of subsets. That takes noise and "
        "a cap on features: the printed instance has neither.",
        "Zolghadr et al. (2013), Theorem 2.3",
        subsets,
    ),
    Study(
        "dimension",
        "LQDExp3's regret grows more slowly with d than ELP's. Its proof gives d^(3/2), where "
        "the printed bound has d^(1/2).",
        "Zolghadr et al. (2013), Corollary 2.1 and Theorem 2.4",
        dimension,
        compare_growth,
    ),
    Study(
        "costly-labels",
        "With costly labels, regret grows as T^(2/3).",
        "Zolghadr et al. (2013), Lemma 3.1, Theorems 3.1 and 3.2",
        costly_labels,
    ),
    Study(
        "label-price",
        "Regret grows as the cube root of a label's price.",
        "Zolghadr et al. (2013), Lemma 3.1 and Theorem 3.2",
        label_price,
    ),
    Study(
        "cheap-labels",
        "As the price of learning falls, regret returns from T^(2/3) to T^(1/2).",
        "Zolghadr et al. (2013), Lemma 3.1",
        cheap_labels,
    ),
)
