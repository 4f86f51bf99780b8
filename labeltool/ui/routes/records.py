"""Reports, as pages of their own for the browser to print."""

from datetime import date
from typing import Annotated

from pydantic import Field, TypeAdapter
from starlette.responses import HTMLResponse

from labeltool.store.workspace import Workspace
from labeltool.ui.routes.routing import route
from labeltool.workflow.lab import reports

NOT_KEPT = {"Cache-Control": "no-store"}

_ID: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=1, lt=2**63)])
_DAY: TypeAdapter[date] = TypeAdapter(Annotated[date, Field(gt=date(1970, 1, 1), lt=date(3000, 1, 1))])


def specimen_report(workspace: Workspace, specimen: str) -> HTMLResponse:
    return HTMLResponse(reports.of_specimen(workspace, _ID.validate_python(specimen)), headers=NOT_KEPT)


def day_report(workspace: Workspace, day: str) -> HTMLResponse:
    return HTMLResponse(reports.of_day(workspace, _DAY.validate_python(day)), headers=NOT_KEPT)


routes = [route("/reports/specimens/{specimen}", specimen_report), route("/reports/days/{day}", day_report)]
