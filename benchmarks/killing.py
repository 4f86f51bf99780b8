"""Kill the app, the worker and the rig, each at random moments: `python -m benchmarks.killing [TIMES]`.

Meanwhile one client labels and captures through the app's routes, and retrains are asked for one after another. It
fails if anything that was acknowledged is lost or doubled, or if `verify` finds a fault.
"""

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

import click
import httpx
import psutil

from benchmarks.simulated import cartridges, workspace_of
from labeltool.records import Verdict
from labeltool.store import labels, photos, readings, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, local_rig, retrain
from labeltool.workflow.exchange import verify
from tests.serving import LABELTOOL, App, eventually


@dataclass
class Acknowledged:
    answers: dict[str, tuple[int, Verdict]] = field(default_factory=dict)
    captures: list[str] = field(default_factory=list)


def work(workspace: Workspace, url: str, done: threading.Event) -> Acknowledged:
    """An answer is sent again until it is acknowledged, as the browser's outbox does."""
    seen, uid, truth = Acknowledged(), uuid4().hex, _labelled(workspace)
    with httpx.Client(base_url=f"{url}/api/{workspace.uid}", trust_env=False, timeout=60) as client:
        while not done.wait(0.05):
            photo_id, verdict = random.Random(uid).choice(truth)
            answer = {"uid": uid, "photo_id": photo_id, "person": "Benchmark", "source": "label", "verdict": verdict}
            with suppress(httpx.HTTPError):
                assert not client.post("/answers", json={"answers": [answer]}).raise_for_status().json()["refused"]
                seen.answers[uid], uid = (photo_id, verdict), uuid4().hex
                if random.random() < 0.1:
                    seen.captures.append(client.post("/rig/captures", json={}).raise_for_status().json()["uid"])
    return seen


def keep_killing(start: Callable[[], psutil.Process], times: int, longest_s: float) -> None:
    """`start` returns once the process is at work."""
    for _ in range(times):
        process = start()
        time.sleep(random.uniform(0, longest_s))
        with suppress(psutil.NoSuchProcess):
            process.kill()
            process.wait()


def run(workspace: Workspace, times: int) -> tuple[Acknowledged, list[str]]:
    """What was acknowledged, and what is wrong afterwards."""
    app, done = App.serving(workspace.folder), threading.Event()

    def start_app() -> psutil.Process:
        app.start()
        return app.process

    def start_rig() -> psutil.Process:
        rig = psutil.Popen(
            [*LABELTOOL, "-w", workspace.folder, "rig", "--camera", "simulator"], stderr=app.log.open("ab")
        )
        eventually(lambda: local_rig.status(workspace), 300)
        return rig

    def find_worker() -> psutil.Process:
        return eventually(
            lambda: background.look_at(workspace, retrain.start(workspace)).state == "running" and _worker(workspace),
            300,
        )

    with ThreadPoolExecutor(4) as pool:
        working = pool.submit(work, workspace, app.url, done)
        try:
            for killer in [pool.submit(keep_killing, one, times, 3) for one in (start_app, start_rig, find_worker)]:
                killer.result()
        finally:
            done.set()
    seen = working.result()
    return seen, _faults(workspace, seen)


def _labelled(workspace: Workspace) -> list[tuple[int, Verdict]]:
    given = labels.history(workspace, *(photo.specimen_id for photo in photos.every(workspace)))
    return [(label.photo_id, label.verdict) for label in given if label.verdict]


def _worker(workspace: Workspace) -> psutil.Process | None:
    """Ours, or the one that our app started."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if {"labeltool.worker", str(workspace.folder)} <= set(child.cmdline()):
                return child
    return None


def _faults(workspace: Workspace, seen: Acknowledged) -> list[str]:
    stored = {
        uid: label and (label.photo_id, label.verdict)
        for uid in seen.answers
        for label in [labels.with_uid(workspace, uid)]
    }
    return [
        *(f"answer {uid} is lost or changed" for uid, said in seen.answers.items() if stored[uid] != said),
        *(f"capture {uid} is lost" for uid in seen.captures if not readings.has_capture(workspace, uid)),
        *(f"{item}: {problem}" for item, problem in verify.verify(workspace).faults),
    ]


@click.command()
@click.argument("times", default=100)
def main(times: int) -> None:
    made = cartridges(range(50))
    with workspace_of(train=made[:40], test=made[40:]) as workspace:
        seen, faults = run(workspace, times)
        retrains = len(versions.every(workspace))
    print(f"{len(seen.answers):,} labels, {len(seen.captures)} captures and {retrains} retrains went through.")
    print(f"Each process was killed {times} times. Faults: {len(faults)}.")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
