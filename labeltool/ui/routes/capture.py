"""What the Capture page asks the server for."""

from collections.abc import Callable
from functools import partial

from pydantic import Field
from starlette.routing import Route

from labeltool.records import Record
from labeltool.store.workspace import Workspace
from labeltool.ui.routes.routing import route
from labeltool.workflow.lab import bench, capture, lots


class Deed(Record):
    text: str = Field(default="", max_length=1000)
    id: int = Field(default=0, ge=0, lt=2**63)
    way: bench.Again = "retake"


def at_the_bench(name: str, do: Callable[[Workspace, Deed], None]) -> Route:
    """Each answers with the bench as it then stands."""

    def handle(workspace: Workspace, body: bytes) -> bench.Bench:
        do(workspace, Deed.model_validate_json(body))
        return bench.look(workspace)

    return route(f"/bench/{name}", handle, "POST", reads_body=True)


def reopen(workspace: Workspace, body: bytes) -> capture.Captured | None:
    return capture.reopen(workspace, Deed.model_validate_json(body).id)


routes = [
    route("/rig/live", capture.live_view),
    route("/rig/captures", capture.capture, "POST"),
    route("/rig/captures/of/{slot}", capture.capture, "POST"),
    route("/rig/scrap", partial(capture.capture, scrap=True), "POST"),
    route("/rig/scrap/of/{slot}", partial(capture.capture, scrap=True), "POST"),
    route("/rig/captures/{uid}", capture.reveal),
    route("/bench/reopen", reopen, "POST", reads_body=True),
    route("/bench", bench.look),
    at_the_bench("scan", lambda workspace, deed: bench.scan(workspace, deed.text)),
    at_the_bench("again", lambda workspace, deed: bench.again(workspace, deed.id, deed.way)),
    at_the_bench("empty", lambda workspace, deed: bench.empty_slot(workspace)),
    at_the_bench("cancel", lambda workspace, deed: bench.cancel_timer(workspace, deed.text)),
    at_the_bench("lot", lambda workspace, deed: lots.choose(workspace, deed.id)),
]
