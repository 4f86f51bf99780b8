"""What the Capture page asks the server for."""

from labeltool.ui.routes.routing import route
from labeltool.workflow import capture

routes = [
    route("/rig/live", capture.live_view),
    route("/rig/captures", capture.capture, "POST"),
    route("/rig/captures/{uid}", capture.reveal),
]
