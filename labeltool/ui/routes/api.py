"""The routes under `/api`."""

from starlette.routing import Router

from labeltool.ui.routes import capture, deck, records
from labeltool.ui.routes.routing import route
from labeltool.ui.routes.sign_in import signed_in_as
from labeltool.workflow.access.sign_in import note_activity

session = [route("/session", signed_in_as), route("/session/activity", note_activity, "POST")]
router = Router([*session, *deck.routes, *capture.routes, *records.routes])
