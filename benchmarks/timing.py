"""What the speed benchmarks share: a stopwatch, and the table that they print."""

import os
import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One measure of labeltool beside its peer."""

    name: str
    ours_s: float
    peer_s: float
    faster: float | None = None
    """The target, as the least that the peer's time may be over ours."""
    within: float | None = None
    """The target, as the most that our time may be over the peer's."""

    @property
    def ratio(self) -> str:
        if self.within or self.ours_s > self.peer_s:
            return f"{self.ours_s / self.peer_s:.2f}x the time"
        return f"{self.peer_s / self.ours_s:.1f}x faster"

    @property
    def target(self) -> str:
        if self.faster:
            return f"at least {self.faster:g}x: {'met' if self.ours_s * self.faster <= self.peer_s else 'MISSED'}"
        if self.within:
            return f"at most {self.within:g}x: {'met' if self.ours_s <= self.within * self.peer_s else 'MISSED'}"
        return ""


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def print_table(title: str, peer: str, rows: Sequence[Row]) -> None:
    first = max(len(row.name) for row in rows)
    lines = [("", "labeltool", peer, "Ratio", "Target")]
    lines += [(row.name, _duration(row.ours_s), _duration(row.peer_s), row.ratio, row.target) for row in rows]
    print(title)
    for name, ours, theirs, ratio, target in lines:
        print(f"{name:{first}}{ours:>12}{theirs:>{max(12, len(peer) + 3)}}{ratio:>18}   {target}".rstrip())
    print(f"CPU: {cpu_name()}, {os.cpu_count()} logical cores")


def cpu_name() -> str:
    """On Linux, `platform.processor` gives only the architecture."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _duration(time_s: float) -> str:
    return f"{time_s * 1000:.1f} ms" if time_s < 1 else f"{time_s:,.2f} s"
