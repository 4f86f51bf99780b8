"""Commands that train, use and push model versions."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from labeltool.commands.common import FILE, OUT, PATH, open_workspace, print_table, progress_bar, say

version_option = click.option("--version", help="A model version, such as v2, or `chart` for the chart alone.")

commands = click.Group()


@commands.command()
@click.option("--count", type=click.IntRange(1, 10_000), default=20, show_default=True)
def queue(count: int) -> None:
    """Print the most useful photos to label for training, and why."""
    from labeltool.workflow.queue import most_useful

    with progress_bar() as progress:
        picks = most_useful(open_workspace(), count, progress)
    print_table(["file", "reason"], ([photo.name, reason] for specimen, reason in picks for photo in specimen.photos))


@commands.command()
@click.option("--recipe", help="Default: patch-model for parts, pad-reader with a chart, else colour-reader.")
def train(recipe: str | None) -> None:
    """Train a new version, and print how it does on the test set."""
    from labeltool.workflow import retrain

    workspace = open_workspace()
    with progress_bar() as progress:
        version = retrain.retrain(workspace, recipe, progress)
    result = retrain.compare(workspace, [version])[version]
    counts = [result.right.total, result.missed.count, result.false_alarms.count, result.unsure.count]
    print_table(["version", "tested", "missed_abnormals", "false_alarms", "unsure"], iter([[version, *counts]]))
    say(retrain.account_of(workspace, version))


@commands.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@version_option
def predict(paths: tuple[Path, ...], version: str | None) -> None:
    """Print a verdict for each photo. Nothing is stored."""
    from labeltool.workflow import predict

    workspace = open_workspace()
    version = predict.choose_version(workspace, version)
    results = predict.predict_files(workspace, paths, version)
    say(f"Using {predict.describe(version)}.")
    pads, failed = [pad.name for pad in workspace.profile.pads if pad.levels], []

    def rows() -> Iterator[list[object]]:
        for file, reading in results:
            if isinstance(reading, Exception):
                failed.append(file)
                say(f"{file}: {reading}")
                continue
            if reading.note:
                say(f"{file}: {reading.note}")
            levels = {pad.name: pad.level for pad in reading.pads}
            yield [file, reading.verdict, round(reading.score, 6), *map(levels.get, pads)]

    print_table(["file", "verdict", "score", *pads], rows())
    if failed:
        raise click.ClickException(f"{len(failed)} could not be read, as listed above.")


@commands.command()
@click.argument("photo", type=FILE)
@click.option("--method", type=click.Choice(["saliency", "ig", "gradcam", "gradcam++"]), default="gradcam++")
@click.option("--out", required=True, type=OUT, help="FILE.png for the overlay, or FILE.npy for the map.")
@version_option
def explain(photo: Path, method: str, out: Path, version: str | None) -> None:
    """Show which parts of a photo make the model lean to abnormal."""
    from labeltool.records import Method
    from labeltool.workflow import predict
    from labeltool.workflow.explain import write_explanation

    workspace = open_workspace()
    version = predict.choose_version(workspace, version)
    caption = write_explanation(workspace, version, photo, Method(method), out)
    say(f"Using {predict.describe(version)}. {caption}")


@commands.command()
@click.option("--version", help="Default: the newest.")
def push(version: str | None) -> None:
    """Put a version on the running rig."""
    from labeltool.workflow.push import push

    say(f"The rig now runs {push(open_workspace(), version)}.")
