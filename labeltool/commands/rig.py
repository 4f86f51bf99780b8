"""Commands for the rig."""

from __future__ import annotations

import os
from pathlib import Path

import click

from labeltool.commands.common import open_workspace, print_table, say

commands = click.Group()


@commands.command()
@click.option(
    "--camera",
    "cameras",
    multiple=True,
    help="A camera's number, a stream's address, a video, a folder of photos, or `simulator`. Repeat it for several.",
)
@click.option("--board", help="The Uno's serial port, `auto` to find it, or `simulator`.")
@click.option("--host", default="127.0.0.1", help="The address to listen at. Any but loopback needs --pair, once.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--pair", is_flag=True, help="Print a new code, with which an app on another machine can use this rig.")
@click.option("--parent", type=int, hidden=True)
@click.pass_obj
def rig(
    folder: Path, cameras: tuple[str, ...], board: str | None, host: str, port: int, pair: bool, parent: int | None
) -> None:
    """Run the rig by itself, so that it carries on when the app is closed."""
    from labeltool.rig import pairing, server
    from labeltool.store.workspace import Workspace
    from labeltool.workflow import local_rig

    cameras = cameras or tuple(os.environ.get(local_rig.CAMERAS_VARIABLE, "").splitlines())
    state = folder.resolve() / "rig"
    if pair and not port:
        raise click.UsageError("A paired rig must be found again: give it a --port.")
    if not pair:
        pairing.check_exposure(host, pairing.Credentials.kept_in(state))
    # A rig that serves another machine needs no workspace of its own.
    if Workspace.exists(folder) or not (pair or pairing.Credentials.kept_in(state)):
        workspace = open_workspace()
        cameras = cameras or tuple(local_rig.cameras_of(workspace))
        board = local_rig.port_of(workspace) if board is None else board
    with server.open_station(state, cameras, board) as station:
        if pair:
            say(f"The pairing code is {pairing.Credentials.make_in(state).code}")
        server.serve(
            station,
            host,
            port,
            parent=parent,
            announce=lambda url: say(f"The rig is listening at {url}. Press Ctrl+C to stop."),
        )


@commands.command()
@click.argument("address")
@click.option("--code", prompt="Pairing code", hide_input=True, help="From `labeltool rig --pair`. Default: ask.")
def pair(address: str, code: str) -> None:
    """Use the rig at HOST:PORT, on another machine."""
    from labeltool.workflow import pairing

    pairing.pair(open_workspace(), address, code)
    say(f"This workspace now uses the rig at {address}.")


@commands.command()
def unpair() -> None:
    """Go back to a rig on this machine."""
    from labeltool.workflow import pairing

    pairing.unpair(open_workspace())
    say("This workspace now uses a rig on this machine.")


@commands.command()
@click.option("--board", help="The Uno's serial port. Default: the only Uno that is plugged in.")
def flash(board: str | None) -> None:
    """Compile the firmware and write it to the Arduino Uno. Stop the rig first."""
    from labeltool.rig.board import AUTO, flash

    say(f"The board at {flash.flash(None if board == AUTO else board)} has the firmware.")


@commands.command()
def doctor() -> None:
    """Check the cameras, the board and its firmware, the model and the disk, and say what to fix."""
    from labeltool.workflow.doctor import examine

    checks = examine(open_workspace())
    print_table(["check", "state", "message"], ([check.subject, check.state, check.message] for check in checks))
    if faults := [check.subject for check in checks if check.state == "fault"]:
        raise click.ClickException(f"To fix: {', '.join(dict.fromkeys(faults))}.")
