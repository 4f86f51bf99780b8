"""Commands that train, use and push model versions."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labeltool.commands.common import FILE, OUT, PATH, open_workspace, print_table, progress_bar, say

if TYPE_CHECKING:
    from labeltool.store.workspace import Workspace

newest_option = click.option("--version", help="Default: the newest.")
reason_option = click.option("--reason", default="", help="Why, for the record.")
version_option = click.option("--version", help="A model version, such as v2, or `chart` for the chart alone.")

commands = click.Group()


@commands.command()
@click.option("--count", type=click.IntRange(1, 10_000), default=20, show_default=True)
def queue(count: int) -> None:
    """Print the photos that the Label page would give next, and why."""
    from labeltool.workflow.queue import up_next

    with progress_bar() as progress:
        picks = up_next(open_workspace(), count, progress)
    print_table(["file", "reason"], ([photo.name, reason] for specimen, reason in picks for photo in specimen.photos))
    if not picks:
        say("No photo is waiting for a label. `labeltool next` says what to do.")


@commands.command("next")
def next_step() -> None:
    """Print the next step towards a model that passes the gate."""
    from labeltool.workflow import guide

    with progress_bar() as progress:
        step = guide.up_to_date(open_workspace(), progress).step
    click.echo(step)


@commands.command()
@click.option("--recipe", help="Default: patch-model for parts, pad-reader with a chart, else colour-reader.")
@click.option("--like", metavar="VERSION", help="Train that version again, with the very labels that it had.")
def train(recipe: str | None, like: str | None) -> None:
    """Train a new version, and print how it does on the test set and what the gate says."""
    from labeltool.store import versions
    from labeltool.workflow import retrain
    from labeltool.workflow.trust import gate

    if recipe and like:
        raise click.UsageError("--like uses that version's own recipe. Leave out --recipe.")
    workspace = open_workspace()
    with progress_bar() as progress:
        version = retrain.retrain(workspace, recipe, progress, like=like)
        found = gate.assess(workspace, version, progress)
    result = found.tested
    counts = [result.right.total, result.missed.count, result.false_alarms.count, result.unsure.count]
    header = ["version", "tested", "missed_abnormals", "false_alarms", "unsure", "gate"]
    print_table(header, iter([[version, *counts, found.ruling.status]]))
    say(f"{retrain.account_of(workspace, version)} The gate says: {found.summary}")
    _say_cautions(workspace, version)
    if versions.live(workspace) == version:
        _say_what_runs(workspace)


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
@newest_option
@reason_option
@click.option("--override", is_flag=True, help="Push although the gate does not pass it. It needs a --reason.")
def push(version: str | None, reason: str, override: bool) -> None:
    """Put a version on the running rig, if the gate allows."""
    from labeltool.workflow.push import push

    workspace = open_workspace()
    with progress_bar() as progress:
        name = push(workspace, version, reason=reason, override=override, progress=progress)
    _say_what_runs(workspace)
    _say_cautions(workspace, name)


@commands.command()
@reason_option
def rollback(reason: str) -> None:
    """Put back the version that the rig ran before."""
    from labeltool.workflow.push import rollback

    workspace = open_workspace()
    rollback(workspace, reason=reason)
    _say_what_runs(workspace)


@commands.command()
@newest_option
def card(version: str | None) -> None:
    """Print a version's model card."""
    from labeltool.workflow import predict
    from labeltool.workflow.trust import model_card

    workspace = open_workspace()
    name = predict.trained_version(workspace, version)
    with progress_bar() as progress:
        text = model_card.as_text(name, model_card.model_card(workspace, name, progress))
    click.echo(text, nl=False)


def _say_what_runs(workspace: Workspace) -> None:
    from labeltool.store import pushes
    from labeltool.workflow.push import describe

    for last in pushes.every(workspace, most=1):
        say(f"{last.gate} {describe(last)}")


def _say_cautions(workspace: Workspace, version: str) -> None:
    from labeltool.workflow.trust.checks import cautions

    with progress_bar() as progress:
        found = cautions(workspace, version, progress)
    for caution in found:
        say(caution)
