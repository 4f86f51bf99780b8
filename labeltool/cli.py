"""The `labeltool` command."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from labeltool.commands import exchange, models, rig, serving
from labeltool.commands.common import PATH
from labeltool.resources import FOLDER_VARIABLE


class Commands(click.Group):
    """Shows a failure as a plain line or two."""

    def invoke(self, ctx: click.Context) -> Any:
        from labeltool.errors import LabeltoolError, in_words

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
            raise click.ClickException(in_words(error)) from error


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
    gc.set_threshold(50_000)  # At Python's 700, a seventh of every start goes on searching fresh modules for garbage.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Or NumPy's and OpenCV's idle threads spin on a core.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Into a file, Windows would use a code page that lacks most letters.
    context.obj = workspace


for module in (serving, exchange, models, rig):
    for command in module.commands.commands.values():
        main.add_command(command)
