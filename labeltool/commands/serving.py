"""Commands that make a workspace and open the app."""

from __future__ import annotations

import os
import runpy
import socket
import sys
from pathlib import Path

import click

from labeltool.commands.common import PATH, progress_bar, say
from labeltool.resources import FOLDER_VARIABLE, PACKAGE

port_option = click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
browser_option = click.option("--no-browser", is_flag=True, help="Do not open the app in a browser.")

commands = click.Group()


@commands.command()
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
    with progress_bar() as progress:
        workspace = open_demo(context.obj if named else Path("labeltool-demo", profile), profile, progress)
    say(f"The demo is kept in {workspace.folder}. Press Ctrl+C to stop.")
    _run_app(workspace.folder, port, no_browser)


@commands.command()
@click.argument("folder", type=PATH)
@click.option(
    "--profile", required=True, help="cartridge, crops (no chart), screw, surface (any part), or a TOML file."
)
def init(folder: Path, profile: str) -> None:
    """Make a new workspace."""
    from labeltool.workflow.create import create_workspace

    workspace = create_workspace(folder, profile)
    say(f"Made a workspace for {workspace.profile.name} in {workspace.folder}.")
    if workspace.profile.illustrative:
        say("This chart's colours are illustrative. Real cartridges need a profile with their own chart.")


@commands.command()
@port_option
@browser_option
@click.pass_obj
def serve(folder: Path, port: int | None, no_browser: bool) -> None:
    """Open the app. With no workspace, it offers to make one."""
    _run_app(folder, port, no_browser)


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
