"""What the deck asks the server for."""

from typing import Any
from urllib.parse import quote

from pydantic import Field, TypeAdapter
from starlette.responses import Response

from labeltool.records import Answer, Method, Record
from labeltool.store.findings import Selection
from labeltool.store.queue import release
from labeltool.store.workspace import Workspace
from labeltool.ui.routes.routing import route
from labeltool.workflow import label, pictures, queue
from labeltool.workflow.trust import review

KEEP = {"Cache-Control": "private, max-age=86400"}


class WantedForReview(Record):
    count: int = Field(ge=0, le=100)
    held: list[int]
    selection: Selection


class Answers(Record):
    answers: list[Answer]


def label_cards(workspace: Workspace, body: bytes) -> Any:
    return queue.deal(workspace, queue.Wanted.model_validate_json(body))


def grid_cards(workspace: Workspace, body: bytes) -> Any:
    return queue.deal(workspace, queue.Wanted.model_validate_json(body), alike=True)


def review_cards(workspace: Workspace, body: bytes) -> Any:
    return review.deal(workspace, **dict(WantedForReview.model_validate_json(body)))


def answers(workspace: Workspace, body: bytes) -> Any:
    return {"refused": label.record_all(workspace, Answers.model_validate_json(body).answers)}


def photo(workspace: Workspace, sha256: str, size: str) -> Response:
    return Response(pictures.for_screen(workspace, sha256, large=size == "large"), 200, KEEP, "image/jpeg")


def pads(workspace: Workspace, sha256: str) -> Response:
    return Response(pictures.as_prepared(workspace, sha256), media_type="image/png")


def overlay(workspace: Workspace, sha256: str, version: str, method: str) -> Response:
    png, caption = pictures.overlay_layer(workspace, sha256, version, TypeAdapter(Method).validate_python(method))
    return Response(png, 200, {"X-Caption": quote(caption)}, "image/png")


routes = [
    route("/label/cards", label_cards, "POST", reads_body=True),
    route("/grid/cards", grid_cards, "POST", reads_body=True),
    route("/holders/{holder}/release", release, "POST"),
    route("/review/cards", review_cards, "POST", reads_body=True),
    route("/answers", answers, "POST", reads_body=True),
    route("/photos/{sha256}/pads.png", pads),
    route("/photos/{sha256}/{size}.jpg", photo),
    route("/photos/{sha256}/{version}/{method}.png", overlay),
    route("/photos/{sha256}/{version}/evidence", pictures.evidence),
]
