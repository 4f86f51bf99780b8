"""The monitor's alarms on simulated M6 screws: `python -m benchmarks.tool_wear`.

All three dimensions are watched, each with independent normal scatter about the middle of its tolerance.
"""

from collections.abc import Iterator

import click
import numpy as np

from labeltool.profiles import Dimension, Limits, Tolerances
from labeltool.stats.control import Monitor

TOLERANCES = Tolerances(thread="M6", length=Limits(low=23.6, high=24.4))
CPKS = (1.33, 1.67, 2.0, 4.0)
LIVES = (200, 1000, 5000)
"""The parts that wear takes to carry the mean diameter from the middle of its tolerance to the upper limit."""


def parts(rng: np.random.Generator, cpk: float, life: float = np.inf) -> Iterator[tuple[dict[Dimension, float], bool]]:
    """Each part's dimensions, and whether they are all in tolerance."""
    low, high = np.array([(limits.low, limits.high) for limits in TOLERANCES.limits.values()]).T
    mean, room = (low + high) / 2, (high - low) / 2
    while True:
        mm = rng.normal(mean, room / (3 * cpk))
        yield dict(zip(TOLERANCES.limits, mm.tolist(), strict=True)), bool(((low <= mm) & (mm <= high)).all())
        mean[0] += room[0] / life


def false_alarms(rng: np.random.Generator, cpk: float, count: int) -> int:
    """In one steady run. Each is acknowledged at once."""
    monitor, alarms = Monitor(), 0
    for _, (mm, good) in zip(range(count), parts(rng, cpk), strict=False):
        if monitor.feed(mm, TOLERANCES, None, good=good):
            alarms += 1
            monitor.acknowledge()
    return alarms


def warning(rng: np.random.Generator, cpk: float, life: int) -> int:
    """How many parts the alarm came before the first one out of tolerance. 0 if it came too late."""
    monitor, early = Monitor(), 0
    for mm, good in parts(rng, cpk, life):
        if not good:
            break
        early += bool(monitor.alarm or monitor.feed(mm, TOLERANCES, None, good=True))
    return early


@click.command()
@click.option("--runs", default=200, help="A cell. A steady run has 1,000 parts.")
def main(runs: int) -> None:
    rng = np.random.default_rng(1)
    print("For each life: the runs in which the alarm came first, and by how many parts at the median.\n")
    print("| Cpk | False alarms in 1,000 parts |", " | ".join(f"Life of {life:,} parts" for life in LIVES), "|")
    print("|---" * (2 + len(LIVES)) + "|")
    for cpk in CPKS:
        rate = np.mean([false_alarms(rng, cpk, 1000) for _ in range(runs)])
        leads = [[warning(rng, cpk, life) for _ in range(runs)] for life in LIVES]
        cells = (f"{np.count_nonzero(lead)} of {runs}, by {np.median(lead):,.0f}" for lead in leads)
        print(f"| {cpk} | {rate:.2f} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
