"""Does memory stay flat over 2,000 overlays and an hour's frames of live view? `python -m benchmarks.memory`.

Both are asked of the running app by its routes, with no pause. An hour is the frames that the Capture page asks for.
"""

import shutil
from collections.abc import Callable

import click
import httpx
import psutil

from benchmarks.simulated import cartridges, warm_app, workspace_of
from labeltool.store import photos
from labeltool.workflow import local_rig, retrain
from tests.serving import eventually

FRAMES_AN_HOUR = 24_000
ALLOWED_MIB = 30


def watch(name: str, app: psutil.Process, count: int, step: Callable[[int], object]) -> bool:
    """Whether no process grew after the first quarter."""
    sizes = []
    for quarter in range(4):
        for number in range(quarter * count // 4, (quarter + 1) * count // 4):
            step(number)
        sizes.append([round(one.memory_info().rss / 2**20) for one in (app, *app.children())])
    print(f"{name}, {count:,}: MiB of the app, the worker and the rig after each quarter: {sizes}", flush=True)
    return all(last - first < ALLOWED_MIB for first, last in zip(sizes[0], sizes[-1], strict=True))


@click.command()
@click.option("--overlays", default=2000)
@click.option("--frames", default=FRAMES_AN_HOUR)
def main(overlays: int, frames: int) -> None:
    with workspace_of(train=cartridges(range(100))) as workspace:
        workspace.set_setting(local_rig.CAMERA_SETTING, "simulator")
        with (
            warm_app(workspace) as app,
            httpx.Client(base_url=f"{app.url}/api/{workspace.uid}", trust_env=False, timeout=120) as client,
        ):
            version, every = retrain.retrain(workspace), photos.every(workspace)
            eventually(lambda: local_rig.status(workspace))

            def overlay(number: int) -> None:
                shutil.rmtree(workspace.cache / "maps", ignore_errors=True)
                sha256, method = every[number // 2 % len(every)].sha256, ("ig", "gradcam++")[number % 2]
                client.get(f"/photos/{sha256}/{version}/{method}.png").raise_for_status()

            flat = [
                watch("Overlays", app.process, overlays, overlay),
                watch("Frames", app.process, frames, lambda _: client.get("/rig/live").raise_for_status()),
            ]
    if not all(flat):
        raise SystemExit(f"A process grew by {ALLOWED_MIB} MiB or more.")


if __name__ == "__main__":
    main()
