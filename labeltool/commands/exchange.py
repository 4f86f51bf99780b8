"""Commands that move photos and labels in and out."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labeltool.commands.common import FILE, OUT, PATH, open_workspace, progress_bar, say

if TYPE_CHECKING:
    from labeltool.records import Verdict


commands = click.Group()


@commands.command("import")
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
    from labeltool.workflow.sources import find_sources, folders_to_ask_about

    if tables := [path for path in paths if path.suffix.casefold() in (".csv", ".tsv")]:
        raise click.ClickException(f"{tables[0]} is a table. Give it as --labels {tables[0]}.")
    workspace, found = open_workspace(), find_sources(paths)
    if not found.sources and not labels:
        raise click.ClickException("There are no photos to import. Give photos, folders of them, or --labels FILE.")
    meanings = _folder_meanings(dict(folders), [] if labels else folders_to_ask_about(found.sources))
    with progress_bar() as progress:
        table = open_table(labels) if labels else None
        report = import_photos(workspace, found.sources, table, meanings=meanings, progress=progress)
    for line in (*report.problems, *report.notes, *found.notes(), report.summary):
        say(line)
    if report.problems:
        raise click.ClickException(report.apology)


@commands.command()
@click.argument("file", type=OUT)
def export(file: Path) -> None:
    """Write the labels to a CSV file, a row a photo."""
    from labeltool.workflow.export import export_labels

    export_labels(open_workspace(), file)
    say(f"Wrote {file}.")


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
        say(
            f"These folder names were not taken as labels: {', '.join(unanswered)}. If a name is a label, "
            "say what it means with --folder NAME normal, or --folder NAME abnormal."
        )
    return {name: CLASS_FOLDERS.get(answer) for name, answer in answers.items()}
