"""Simulated parts down the whole line while things go wrong: `python -m benchmarks.line_soak`.

The app and the rig are the real processes. The board is the compiled firmware in simavr, on a pty, and the camera a
network stream. A model of the belts knows where each part truly went. Defects are dyed, for a tiny model that is never
wrong. It exits with 1 on any breach.
"""

import argparse
import itertools
import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.workbench import Cable, Simavr, compile_firmware, network_camera
from labeltool.errors import RigError
from labeltool.line_records import Bin, Part, Timing
from labeltool.records import Rgb
from labeltool.rig.client import RigClient
from labeltool.rig.simulator import Screw
from labeltool.rig.simulator.conveyor import Conveyor, SimulatedPort, production
from labeltool.store import parts
from labeltool.store.bundle import Bundle
from labeltool.store.workspace import Workspace
from labeltool.workflow import local_rig
from labeltool.workflow.create import create_workspace
from labeltool.workflow.sorting import collecting, demo_line, line
from tests.rig import dyed
from tests.serving import LABELTOOL, eventually, free_port

TIMING = Timing(settle_ms=20, rolls=1, roll_ms=10, travel_ms=200, deadline_ms=30000)
FAULTS = ("push a model", "kill the app", "kill the rig", "pull the cable", "freeze the camera", "press stop")
LATER_FAULTS = FAULTS[3:]
"""In the second half no process restarts, so that a leak would show."""
MAX_GROWTH_MB = 30
PATIENCE_S = 240


class Process:
    def __init__(self, command: Sequence[object], log: Path) -> None:
        self._command, self._log = list(map(str, command)), log
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = psutil.Popen(self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def close(self) -> None:
        for process in (*self._process.children(recursive=True), self._process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    @property
    def megabytes(self) -> float:
        return self._process.memory_info().rss / 1e6


@dataclass
class Soak:
    """One run. `app_command` gives the command that runs the app on a workspace."""

    folder: Path
    firmware: Path
    bundles: Sequence[Bundle]
    count: int
    app_command: Callable[[Path], Sequence[object]]
    screws: Iterator[Screw] = field(default_factory=lambda: production(np.random.default_rng(0)))
    seed: int = 0

    def run(self, faults: dict[int, str]) -> list[str]:
        """`faults` are by the number of parts that have left the belt. Return the breaches."""
        self.landed: list[tuple[Screw, Bin]] = []
        self.memory: list[tuple[float, float]] = []
        self.stops: Counter[str] = Counter()
        self._rng, self._pushes = random.Random(self.seed), itertools.cycle(self.bundles)
        with ExitStack() as stack:
            self._set_up(stack)
            for number in range(self.count):
                if fault := faults.get(number):
                    time.sleep(self._rng.uniform(0, 0.8))  # So that it strikes at any stage of a part.
                    getattr(self, f"_{fault.replace(' ', '_')}")()
                self._run_until(number + 1)
                self.memory.append((self._rig.megabytes, self._app.megabytes))
            self._finish()
        self.records = parts.series(self.workspace, 2 * self.count)
        return breaches(self.landed, self.records, self.workspace)

    def _set_up(self, stack: ExitStack) -> None:
        self.workspace = create_workspace(self.folder / "workspace", "screw")
        demo_line.set_up(self.workspace)
        line.set_timing(self.workspace, TIMING)
        screws = itertools.islice(self.screws, self.count)
        self._conveyor = Conveyor(screws, TIMING.travel_ms, lambda *landing: self.landed.append(landing))
        self._board = SimulatedPort(stack.enter_context(closing(Simavr(self.firmware))), self._conveyor)
        self._cable = stack.enter_context(closing(Cable(self.folder / "uno", self._board)))
        self._camera = stack.enter_context(network_camera(self._scenes().__next__))
        rig = [
            *LABELTOOL,
            "-w",
            self.workspace.folder,
            "rig",
            "--camera",
            self._camera.url,
            "--board",
            self._cable.path,
        ]
        self._rig = stack.enter_context(closing(Process(rig, self.folder / "rig.log")))
        self._app = stack.enter_context(
            closing(Process(self.app_command(self.workspace.folder), self.folder / "app.log"))
        )
        eventually(lambda: (status := local_rig.status(self.workspace)) and status.settings, PATIENCE_S)
        self._push_a_model()

    def _scenes(self) -> Iterator[Rgb]:
        rng = np.random.default_rng(self.seed)
        shown = empty = dyed.photograph(Screw(fault="empty"), rng)
        last = None
        while True:
            if (screw := self._conveyor.at_sensor) is not last:
                last, shown = screw, dyed.photograph(screw, rng) if screw else empty
            yield shown

    def _run_until(self, landed: int) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while len(self.landed) < min(landed, self.count):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The line is stuck: {line.status(self.workspace)}")
            self._attend()

    def _attend(self) -> None:
        """As an operator would: acknowledge any alarm, and start the line again."""
        with suppress(RigError):
            rig = RigClient(self.workspace.rig)
            if not (status := rig.status().line).is_moving:
                if status.alarm:
                    rig.acknowledge_alarm(status.alarm.uid)
                rig.start_line()
                self.stops[f"alarm: {status.alarm.kind}" if status.alarm else status.why or "started"] += 1
        time.sleep(0.1)

    def _await_standstill(self) -> None:
        eventually(lambda: (status := line.status(self.workspace)) and not status.is_moving, PATIENCE_S)

    def _finish(self) -> None:
        RigClient(self.workspace.rig).stop_line()
        self._await_standstill()
        eventually(lambda: (status := line.status(self.workspace)) and not status.waiting, PATIENCE_S)

    def _push_a_model(self) -> None:
        RigClient(self.workspace.rig).install(next(self._pushes))

    def _kill_the_app(self) -> None:
        self._app.close()
        self._run_until(len(self.landed) + 2)
        self._app.start()

    def _kill_the_rig(self) -> None:
        self._rig.close()
        self._rig.start()

    def _pull_the_cable(self) -> None:
        self._cable.pull()
        self._await_standstill()
        self._cable.plug()

    def _freeze_the_camera(self) -> None:
        self._camera.frozen = True
        self._await_standstill()
        self._camera.frozen = False
        eventually(lambda: (status := line.status(self.workspace)) and not status.cautions, PATIENCE_S)

    def _press_stop(self) -> None:
        self._board.button = True
        self._await_standstill()
        self._board.button = False


def breaches(landed: Sequence[tuple[Screw, Bin]], records: Sequence[Part], workspace: Workspace) -> list[str]:
    """Parts leave the belt in the order that they came, so the nth record is of the nth part."""
    if [part.number for part in records] != list(range(1, len(landed) + 1)):
        return [f"{len(landed)} parts left the belt, but the {len(records)} records are not numbered 1 to that."]
    found = [
        f"Part {part.number} went to {went}, judged {part.judged} and recorded as {part.bin}."
        for (_, went), part in zip(landed, records, strict=True)
        if went not in (part.judged, Bin.REVIEW) or part.bin not in (went, Bin.REVIEW)
    ]
    found += [
        f"Part {number} is out of tolerance, and in the good bin."
        for number, (screw, went) in enumerate(landed, 1)
        if went == Bin.GOOD and abs((screw.scale or 1) - 1) > 0.03
    ]
    if +Counter(line.counts(workspace)) != Counter(part.bin for part in records):
        found.append("The counts by bin differ from the records.")
    if parts.photo_bytes(workspace, Bin.GOOD) > collecting.GOOD_PHOTOS_BYTES:
        found.append("The photos of good parts are over their budget.")
    return found


def growth_mb(sizes: Sequence[float]) -> float:
    """From the seventh tenth of the run to the last."""
    tenth = max(len(sizes) // 10, 1)
    return median(sizes[-tenth:]) - median(sizes[-4 * tenth : -3 * tenth])


def _app(workspace: Path) -> list[object]:
    return [*LABELTOOL, "-w", workspace, "serve", "--port", free_port(), "--no-browser"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=2000)
    parser.add_argument("--fault-every", type=int, default=20, help="parts from one fault to the next")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    half, every = options.parts // 2, options.fault_every
    faults = dict(zip(range(every, half, every), itertools.cycle(FAULTS)))
    faults |= zip(range(half, options.parts, every), itertools.cycle(LATER_FAULTS))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        firmware, bundles = compile_firmware(folder / "firmware"), [dyed.bundle(folder, name) for name in ("v1", "v2")]
        soak = Soak(folder, firmware, bundles, options.parts, _app, seed=options.seed)
        found = soak.run(faults) + _report(soak, faults)
    print(*found or ["No breach."], sep="\n")
    raise SystemExit(bool(found))


def _report(soak: Soak, faults: dict[int, str]) -> list[str]:
    """Print what happened, and return the breaches of the bound on memory."""
    print("Faults:", dict(Counter(faults.values())))
    print("Restarts of the line:", dict(soak.stops))
    print("Parts by bin:", dict(Counter(went.value for _, went in soak.landed)), f"with {len(soak.records)} records")
    print("Defective, but judged good:", sum(went == Bin.GOOD and bool(screw.defect) for screw, went in soak.landed))
    growths = dict(zip(("rig", "app"), map(growth_mb, zip(*soak.memory, strict=True)), strict=True))
    for (name, growth), size in zip(growths.items(), soak.memory[-1], strict=True):
        print(f"Memory of the {name}: {size:.0f} MB at the end, {growth:+.1f} MB over the last 30% of the parts")
    return [
        f"The {name} grew by over {MAX_GROWTH_MB} MB." for name, growth in growths.items() if growth > MAX_GROWTH_MB
    ]


if __name__ == "__main__":
    main()
