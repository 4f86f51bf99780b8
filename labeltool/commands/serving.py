"""Commands that make a workspace and open the app."""

from __future__ import annotations

import errno
import os
import runpy
import signal
import socket
import sys
from pathlib import Path

import click

from labeltool.commands.common import FILE, PATH, open_workspace, progress_bar, say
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
    from labeltool.workflow.demo_making import open_demo

    _check_free("127.0.0.1", port)
    named = context.find_root().get_parameter_source("workspace") == click.core.ParameterSource.COMMANDLINE
    with progress_bar() as progress:
        workspace = open_demo(context.obj if named else Path("labeltool-demo", profile), profile, progress)
    say(f"The demo is kept in {workspace.folder}.")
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
@click.option("--host", help="Serve the lab's network on this address or name; 0.0.0.0 is all. Needs accounts.")
@click.option("--certificate", type=FILE, help="A PEM file for --host. Default: a self-signed one.")
@click.option("--key", type=FILE, help="The certificate's private key, as a PEM file with no password.")
@click.pass_obj
def serve(
    folder: Path, port: int | None, no_browser: bool, host: str | None, certificate: Path | None, key: Path | None
) -> None:
    """Open the app. With no workspace, it offers to make one."""
    if (certificate is None) != (key is None) or (certificate and not host):
        raise click.UsageError("--certificate and --key go together, and with --host.")
    _check_free(host or "127.0.0.1", port)
    _run_app(folder, port, no_browser, *(_network_options(host, certificate, key) if host else []))


@commands.command()
@click.argument("name")
def recover_admin(name: str) -> None:
    """Make NAME an administrator with a new password.

    It adds or enables the account, ends any wait after wrong passwords, and turns accounts on. The app may be running.
    """
    from labeltool.store import accounts
    from labeltool.workflow.access.people import make_administrator

    workspace = open_workspace()
    if (known := accounts.every(workspace)) and not accounts.find(workspace, name):
        say(f"{name} will be a new account, beside {', '.join(one.name for one in known)}. Ctrl+C stops this.")
    password = click.prompt(f"New password for {name}", hide_input=True, confirmation_prompt=True, err=True)
    make_administrator(workspace, name, password)
    say(f"{name} can now sign in as an administrator.")


def _network_options(host: str, certificate: Path | None, key: Path | None) -> list[str]:
    from labeltool.store.certificates import Identity
    from labeltool.workflow.access import network

    identity = network.identity_for(open_workspace(), host, Identity(certificate, key) if certificate and key else None)
    say(f"The certificate is {identity.certificate}. Its SHA-256 fingerprint is {identity.fingerprint}.")
    return [
        f"--server.address={host}",
        f"--server.sslCertFile={identity.certificate}",
        f"--server.sslKeyFile={identity.key}",
        "--server.allowedHosts=*",  # TLS binds the name, and the guard checks the rest.
        f"--browser.serverAddress={network.names_of(host)[0]}",
    ]


def _check_free(host: str, port: int | None) -> None:
    try:
        socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise click.ClickException(
                f"Port {port} is in use. Stop what is using it, or give another --port."
            ) from error
        raise click.ClickException(f"{host} is not this computer. Give one of its addresses, or 0.0.0.0.") from error


def _run_app(folder: Path, port: int | None, no_browser: bool, *options: str) -> None:
    """Become `streamlit run`, so that there is one way to start and one process to stop."""
    os.environ[FOLDER_VARIABLE] = str(folder.resolve())
    sys.argv = ["streamlit", "run", str(PACKAGE / "app.py"), *options]
    sys.argv += ["--server.headless=true"] if no_browser else []
    sys.argv += [f"--server.port={port}"] if port else []
    signal.signal(signal.SIGINT, lambda *_: sys.exit())  # Uvicorn stops, then passes Ctrl+C on. It is no failure.
    runpy.run_module("streamlit", run_name="__main__")
