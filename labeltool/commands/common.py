"""What every command shares: the workspace, results, messages and progress."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labeltool.records import Progress
    from labeltool.store.workspace import Workspace

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
OUT = click.Path(path_type=Path, dir_okay=False)


def open_workspace() -> Workspace:
    from labeltool.store.workspace import Workspace

    return Workspace(click.get_current_context().obj)


def say(message: str) -> None:
    click.echo(message, err=True)


def print_table(header: Sequence[str], rows: Iterator[list[object]]) -> None:
    from labeltool.workflow.exchange.tables import write_table

    write_table(header, rows, sys.stdout)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich import console, progress

    screen = console.Console(stderr=True)
    with progress.Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, message: bar.update(task, completed=done, description=message)
