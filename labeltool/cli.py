"""The `labeltool` command. Each subcommand imports what it needs itself, so that `--help` answers at once."""

from __future__ import annotations

import os
import runpy
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeltool.resources import FOLDER_VARIABLE, PACKAGE

if TYPE_CHECKING:
    from labeltool.records import Progress, Verdict
    from labeltool.store.workspace import Workspace

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
OUT = click.Path(path_type=Path, dir_okay=False)

version_option = click.option("--version", help="A model version, such as v2, or `chart` for the chart alone.")
port_option = click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
browser_option = click.option("--no-browser", is_flag=True, help="Do not open the app in a browser.")


class Commands(click.Group):
    """Shows a failure as a plain line or two."""

    def invoke(self, ctx: click.Context) -> Any:
        from labeltool.errors import LabeltoolError

        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if error.option_name in ("-w", "--workspace"):
                raise click.UsageError("-w goes before the command: labeltool -w DIR COMMAND ...") from error
            raise
        except LabeltoolError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if not error.filename and isinstance(error, BrokenPipeError):
                raise
            raise click.ClickException(f"Cannot use {error.filename or 'a file'}: {error.strerror}.") from error


@click.group(cls=Commands)
@click.option(
    "-w",
    "--workspace",
    type=PATH,
    envvar=FOLDER_VARIABLE,
    default=".",
    help=f"The workspace folder. Default: ${FOLDER_VARIABLE}, then the current folder.",
)
@click.version_option(package_name="labeltool")
@click.pass_context
def main(context: click.Context, workspace: Path) -> None:
    """Teach an inspection rig: capture, label, retrain, review, push."""
    context.obj = workspace


@main.command()
@click.argument("profile", type=click.Choice(["cartridge", "screw"]), default="cartridge")
@port_option
@browser_option
@click.pass_context
def demo(context: click.Context, profile: str, port: int | None, no_browser: bool) -> None:
    """Open an example workspace with a simulated rig.

    It is kept in ./labeltool-demo, or in the folder that -w names.
    """
    from labeltool.workflow.demo import open_demo

    named = context.find_root().get_parameter_source("workspace") == click.core.ParameterSource.COMMANDLINE
    with _progress_bar() as progress:
        workspace = open_demo(context.obj if named else Path("labeltool-demo", profile), profile, progress)
    _say(f"The demo is kept in {workspace.folder}. Press Ctrl+C to stop.")
    _run_app(workspace.folder, port, no_browser)


@main.command()
@click.argument("folder", type=PATH)
@click.option(
    "--profile", required=True, help="cartridge, crops (no chart), screw, surface (any part), or a TOML file."
)
def init(folder: Path, profile: str) -> None:
    """Make a new workspace."""
    from labeltool.workflow.create import create_workspace

    workspace = create_workspace(folder, profile)
    _say(f"Made a workspace for {workspace.profile.name} in {workspace.folder}.")
    if workspace.profile.illustrative:
        _say("This chart's colours are illustrative. Real cartridges need a profile with their own chart.")


@main.command()
@port_option
@browser_option
@click.pass_obj
def serve(folder: Path, port: int | None, no_browser: bool) -> None:
    """Open the app. With no workspace, it offers to make one."""
    _run_app(folder, port, no_browser)


@main.command("import")
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--labels", type=FILE, help="A table with the columns file and label. Its photos come in too.")
@click.option(
    "--folder",
    "folders",
    type=(str, click.Choice(["normal", "abnormal", "none"], case_sensitive=False)),
    multiple=True,
    metavar="NAME normal|abnormal|none",
    help="What a folder's name means.",
)
def import_(paths: tuple[Path, ...], labels: Path | None, folders: tuple[tuple[str, str], ...]) -> None:
    """Add photos or folders, and their labels.

    Folders named normal and abnormal label the photos in them.
    """
    from labeltool.workflow.importing import import_photos, open_table
    from labeltool.workflow.label import default_person
    from labeltool.workflow.sources import find_sources, folders_to_ask_about

    if tables := [path for path in paths if path.suffix.casefold() in (".csv", ".tsv")]:
        raise click.ClickException(f"{tables[0]} is a table. Give it as --labels {tables[0]}.")
    workspace, found = _workspace(), find_sources(paths)
    if not found.sources and not labels:
        raise click.ClickException("There are no photos to import. Give photos, folders of them, or --labels FILE.")
    meanings = _folder_meanings(dict(folders), [] if labels else folders_to_ask_about(found.sources))
    with _progress_bar() as progress:
        table = open_table(labels) if labels else None
        report = import_photos(
            workspace, found.sources, table, person=default_person(), meanings=meanings, progress=progress
        )
    for line in (*report.problems, *report.notes, *found.notes(), report.summary):
        _say(line)
    if report.problems:
        raise click.ClickException(report.apology)


@main.command()
@click.argument("file", type=OUT)
def export(file: Path) -> None:
    """Write the labels to a CSV file, a row a photo."""
    from labeltool.workflow.export import export_labels

    export_labels(_workspace(), file)
    _say(f"Wrote {file}.")


@main.command()
@click.option("--count", type=click.IntRange(1, 10_000), default=20, show_default=True)
def queue(count: int) -> None:
    """Print the most useful photos to label for training, and why."""
    from labeltool.workflow.queue import most_useful

    with _progress_bar() as progress:
        picks = most_useful(_workspace(), count, progress)
    _print_table(["file", "reason"], ([photo.name, reason] for specimen, reason in picks for photo in specimen.photos))


@main.command()
@click.option("--recipe", help="Default: patch-model for parts, pad-reader with a chart, else colour-reader.")
def train(recipe: str | None) -> None:
    """Train a new version, and print how it does on the test set."""
    from labeltool.workflow import retrain

    workspace = _workspace()
    with _progress_bar() as progress:
        version = retrain.retrain(workspace, recipe, progress)
    result = retrain.compare(workspace, [version])[version]
    counts = [result.right.total, result.missed.count, result.false_alarms.count, result.unsure.count]
    _print_table(["version", "tested", "missed_abnormals", "false_alarms", "unsure"], iter([[version, *counts]]))
    _say(retrain.account_of(workspace, version))


@main.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@version_option
def predict(paths: tuple[Path, ...], version: str | None) -> None:
    """Print a verdict for each photo. Nothing is stored."""
    from labeltool.workflow import predict

    workspace = _workspace()
    version = predict.choose_version(workspace, version)
    results = predict.predict_files(workspace, paths, version)
    _say(f"Using {predict.describe(version)}.")
    pads, failed = [pad.name for pad in workspace.profile.pads if pad.levels], []

    def rows() -> Iterator[list[object]]:
        for file, reading in results:
            if isinstance(reading, Exception):
                failed.append(file)
                _say(f"{file}: {reading}")
                continue
            if reading.note:
                _say(f"{file}: {reading.note}")
            levels = {pad.name: pad.level for pad in reading.pads}
            yield [file, reading.verdict, round(reading.score, 6), *map(levels.get, pads)]

    _print_table(["file", "verdict", "score", *pads], rows())
    if failed:
        raise click.ClickException(f"{len(failed)} could not be read, as listed above.")


@main.command()
@click.argument("photo", type=FILE)
@click.option("--method", type=click.Choice(["saliency", "ig", "gradcam", "gradcam++"]), default="gradcam++")
@click.option("--out", required=True, type=OUT, help="FILE.png for the overlay, or FILE.npy for the map.")
@version_option
def explain(photo: Path, method: str, out: Path, version: str | None) -> None:
    """Show which parts of a photo make the model lean to abnormal."""
    from labeltool.records import Method
    from labeltool.workflow import predict
    from labeltool.workflow.explain import write_explanation

    workspace = _workspace()
    version = predict.choose_version(workspace, version)
    caption = write_explanation(workspace, version, photo, Method(method), out)
    _say(f"Using {predict.describe(version)}. {caption}")


@main.command()
@click.option("--version", help="Default: the newest.")
def push(version: str | None) -> None:
    """Put a version on the running rig."""
    from labeltool.workflow.label import default_person
    from labeltool.workflow.push import push

    _say(f"The rig now runs {push(_workspace(), version, person=default_person())}.")


@main.command()
@click.option("--camera", help="A camera's number, a stream's address, a video, a folder of photos, or `simulator`.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--parent", type=int, hidden=True)
def rig(camera: str | None, port: int, parent: int | None) -> None:
    """Run the rig by itself, so that it carries on when the app is closed."""
    from labeltool.processes import parent_watch
    from labeltool.rig import server
    from labeltool.workflow.local_rig import camera_of

    workspace = _workspace()
    server.serve(
        workspace.rig,
        camera or camera_of(workspace),
        port=port,
        should_stop=parent_watch(parent),
        announce=lambda url: _say(f"The rig is listening at {url}. Press Ctrl+C to stop."),
    )


def _workspace() -> Workspace:
    from labeltool.store.workspace import Workspace

    return Workspace(click.get_current_context().obj)


def _say(message: str) -> None:
    click.echo(message, err=True)


def _print_table(header: Sequence[str], rows: Iterator[list[object]]) -> None:
    from labeltool.workflow.tables import write_table

    write_table(header, rows, sys.stdout)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import console, progress

    screen = console.Console(stderr=True)
    with progress.Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, message: bar.update(task, completed=done, description=message)


def _folder_meanings(given: dict[str, str], unknown: Sequence[str]) -> dict[str, Verdict | None]:
    """Ask what each unknown folder name means. With nobody to ask, it means nothing."""
    from labeltool.workflow.sources import CLASS_FOLDERS

    answers = {name.casefold(): answer for name, answer in given.items()}
    unanswered = [name for name in unknown if name not in answers]
    if sys.stdin.isatty():
        choice = click.Choice([*CLASS_FOLDERS, "none"], case_sensitive=False)
        for name in unanswered:
            answers[name] = click.prompt(
                f"Which label does the folder name {name!r} mean", type=choice, default="none", err=True
            )
    elif unanswered:
        _say(
            f"These folder names were not taken as labels: {', '.join(unanswered)}. If a name is a label, "
            "say what it means with --folder NAME normal, or --folder NAME abnormal."
        )
    return {name: CLASS_FOLDERS.get(answer) for name, answer in answers.items()}


def _run_app(folder: Path, port: int | None, no_browser: bool) -> None:
    """Become `streamlit run`, so that there is one way to start and one process to stop."""
    try:
        socket.create_server(("127.0.0.1", port or 0)).close()
    except OSError as error:
        raise click.ClickException(f"Port {port} is in use. Stop what is using it, or give another --port.") from error
    os.environ[FOLDER_VARIABLE] = str(folder.resolve())
    sys.argv = ["streamlit", "run", str(PACKAGE / "app.py")]
    sys.argv += ["--server.headless=true"] if no_browser else []
    sys.argv += [f"--server.port={port}"] if port else []
    runpy.run_module("streamlit", run_name="__main__")
