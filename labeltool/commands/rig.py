"""Commands for the rig."""

from __future__ import annotations

import click

from labeltool.commands.common import open_workspace, say

commands = click.Group()


@commands.command()
@click.option("--camera", help="A camera's number, a stream's address, a video, a folder of photos, or `simulator`.")
@click.option("--board", help="The Uno's serial port, `auto` to find it, or `simulator`.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--parent", type=int, hidden=True)
def rig(camera: str | None, board: str | None, port: int, parent: int | None) -> None:
    """Run the rig by itself, so that it carries on when the app is closed."""
    from labeltool.processes import parent_watch
    from labeltool.rig import server
    from labeltool.workflow.local_rig import camera_of

    workspace = open_workspace()
    server.serve(
        workspace.rig,
        camera or camera_of(workspace),
        port=port,
        should_stop=parent_watch(parent),
        announce=lambda url: say(f"The rig is listening at {url}. Press Ctrl+C to stop."),
    )
