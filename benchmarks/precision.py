"""Whether `export --precision` keeps its promise, in simulated reviews.

    python benchmarks/precision.py

A user reviews 25 expressions at a time, up to 1,000, and exports as soon as Deixis lets them. The
promise is broken if the expressions from the chosen threshold up are right less often than asked.
"""

import argparse

import numpy as np

from deixis.jobs.export.precision import choose

PRECISION, SIZE, STEP, MOST = 0.95, 20_000, 25, 1000
WORLDS = {
    "just too bad at every threshold": lambda sure: np.full_like(sure, 0.949),
    "just too bad but for the top half": lambda sure: np.where(sure > np.median(sure), 0.98, 0.88),
    "calibrated": lambda sure: sure,
    "99% right": lambda sure: np.full_like(sure, 0.99),
}


def trial(world: str, draws: np.random.Generator) -> tuple[bool, int | None]:
    """Whether the promise was broken, and after how many reviews it was given."""
    sure = draws.uniform(0.8, 1, SIZE).round(3)
    chances = WORLDS[world](sure)
    right = draws.random(SIZE) < chances
    for count in range(STEP, MOST + 1, STEP):
        threshold = choose(
            sure, [*zip(sure[:count], right[:count], strict=True)], PRECISION
        ).threshold
        if threshold is not None:
            return bool(right[sure >= threshold].mean() < PRECISION), count
    return False, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, draws = parser.parse_args().trials, np.random.default_rng(0)
    for world in WORLDS:
        broken, counts = zip(*(trial(world, draws) for _ in range(trials)), strict=True)
        given = [own for own in counts if own]
        after = f", after a median of {np.median(given):.0f} reviews" if given else ""
        share = len(given) / trials
        print(f"{world}: broken in {np.mean(broken):.1%}; exported in {share:.1%}{after}")


if __name__ == "__main__":
    main()
