"""Commands that move photos and labels in and out, and that keep them safe."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labeltool.commands.common import FILE, PATH, open_workspace, print_table, progress_bar, say

if TYPE_CHECKING:
    from labeltool.workflow.exchange.sources import Meanings
    from labeltool.workflow.exchange.verify import Health


KNOWN = {"abnormal": "abnormal", "normal": "normal", "bad": "abnormal", "good": "normal"}

commands = click.Group()


@commands.command("import")
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--labels", type=FILE, help="A label table (CSV, Excel or Label Studio). Its photos come in too.")
@click.option(
    "--folder",
    "folders",
    type=(str, click.Choice(["normal", "abnormal", "none"], case_sensitive=False)),
    multiple=True,
    metavar="NAME normal|abnormal|none",
    help="What a folder's name means.",
)
@click.option(
    "--known",
    type=click.Choice(list(KNOWN), case_sensitive=False),
    help="The label of all these photos, as from a scrap bin.",
)
@click.option("--watch", is_flag=True, help="Keep taking the photos that a camera writes to the folder, until Ctrl+C.")
def import_(
    paths: tuple[Path, ...], labels: Path | None, folders: tuple[tuple[str, str], ...], known: str | None, watch: bool
) -> None:
    """Add photos or folders, and their labels.

    Folders named normal and abnormal label the photos in them.
    """
    from labeltool.workflow.exchange.importing import import_photos, table_for
    from labeltool.workflow.exchange.sources import CLASS_FOLDERS, find_sources, folders_to_ask_about

    if watch:
        if len(paths) != 1 or labels or known:
            raise click.ClickException("--watch takes one folder, and no table or --known.")
        return _watch(paths[0], _folder_meanings(dict(folders), []))
    workspace, table, found = open_workspace(), table_for(paths, labels), find_sources(paths)
    if not found.sources and not table:
        raise click.ClickException("There are no photos to import. Give photos, folders of them, or --labels FILE.")
    if known and not found.sources:
        raise click.ClickException("--known labels the photos or folders that follow it. Name some.")
    meanings = _folder_meanings(dict(folders), [] if table or known else folders_to_ask_about(found.sources))
    verdict = CLASS_FOLDERS[KNOWN[known]] if known else None
    with progress_bar() as progress:
        report = import_photos(workspace, found.sources, table, meanings=meanings, known=verdict, progress=progress)
    say("\n".join([*report.problems, *report.notes, *found.notes(table.name if table else None), report.summary]))
    if report.problems:
        raise click.ClickException(report.apology)
    return None


@commands.command()
@click.argument("path", type=PATH)
@click.option("--version", help="For .onnx. Default: the version on the rig, else the newest.")
def export(path: Path, version: str | None) -> None:
    """Write the labels (.csv, .xlsx), the model (.onnx), or the photos in a folder a label (a new folder)."""
    from labeltool.workflow.exchange.export import export

    workspace = open_workspace()
    with progress_bar() as progress:
        problems = export(workspace, path, version, progress)
    say("\n".join([*problems, f"Wrote {path}."]))
    if path.suffix.casefold() == ".onnx":
        from labeltool.workflow import predict

        model = predict.describe(predict.choose_version(workspace, version))
        say(f"It is {model}. {path.stem}.README.md, beside it, says how to run it.")
    if problems:
        raise click.ClickException(f"{len(problems)} could not be exported, as listed above.")


@commands.command()
@click.argument("path", type=PATH, required=False)
def backup(path: Path | None) -> None:
    """Save the whole workspace as one zip file. People can carry on working.

    PATH is a new file, or a folder for a dated one. Default: where the last backup went, else beside the workspace.
    """
    from labeltool.workflow.exchange.backup import back_up

    with progress_bar() as progress:
        made, health = back_up(open_workspace(), path, progress)
    say(f"Wrote {made.path} ({made.size}).")
    _report(health, "The backup holds all the rest. Keep the earlier backups too.")


@commands.command()
@click.argument("file", type=FILE)
@click.argument("folder", type=PATH, required=False)
@click.pass_obj
def restore(named: Path, file: Path, folder: Path | None) -> None:
    """Make a workspace from a backup, in FOLDER or where -w says, and check it. It never overwrites one."""
    from labeltool.workflow.exchange.backup import restore

    with progress_bar() as progress:
        health = restore(file, folder or named, progress)
    say(f"Restored {file} into {(folder or named).resolve()}.")
    _report(health, "They were there before the backup was made.")


@commands.command()
def verify() -> None:
    """Check the database, the labels that count, and every photo and model. Prints what is damaged."""
    from labeltool.workflow.exchange.verify import verify

    with progress_bar() as progress:
        health = verify(open_workspace(), progress)
    _report(health, "Each is listed with its remedy.")


def _report(health: Health, if_damaged: str) -> None:
    if health.faults:
        print_table(["item", "problem"], map(list, health.faults))
        raise click.ClickException(f"{health.summary} {if_damaged}")
    say(health.summary)


def _watch(folder: Path, meanings: Meanings) -> None:
    from labeltool.workflow.exchange.watching import watch

    reports = watch(open_workspace(), folder, meanings)
    say(f"Watching {folder}. Press Ctrl+C to stop.")
    with suppress(KeyboardInterrupt):
        for report in reports:
            say("\n".join(report.problems or [*report.notes, report.summary]))


def _folder_meanings(given: dict[str, str], unknown: Sequence[str]) -> Meanings:
    """Ask what each unknown folder name means. With nobody to ask, it means nothing."""
    from labeltool.workflow.exchange.sources import CLASS_FOLDERS, meanings_of

    answers = {name.casefold(): answer for name, answer in given.items()}
    unanswered = [name for name in unknown if name not in answers]
    if sys.stdin.isatty() and sys.stderr.isatty():  # To Windows, a script's NUL is a terminal too.
        choice = click.Choice([*CLASS_FOLDERS, "none"], case_sensitive=False)
        for name in unanswered:
            answers[name] = click.prompt(
                f"Which label does the folder name {name!r} mean", type=choice, default="none", err=True
            )
    elif unanswered:
        say(
            f"These folder names were not taken as labels: {', '.join(unanswered)}. If a name is a label, "
            "say what it means with --folder NAME normal, or --folder NAME abnormal."
        )
    return meanings_of(answers)
