"""Printable reports. Each is one HTML file that needs nothing else."""

import base64
from collections import Counter
from datetime import date
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Photo, now
from labeltool.store import audit, controls, lots, photos, results
from labeltool.store.days import local
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.workflow import predict
from labeltool.workflow.demo import is_demo
from labeltool.workflow.lab import records
from labeltool.workflow.preparing import in_threads

MOST_IN_A_DAY = 2000
PHOTO_SIDE = 800
THUMBNAIL_SIDE = 240


def of_specimen(workspace: Workspace, specimen_id: int, *, whole_page: bool = True) -> str:
    """Without the page around it, it is for the Records page to show."""
    template = "specimen_page.html" if whole_page else "specimen.html"
    picture = partial(_picture, workspace, side=PHOTO_SIDE)
    return _render(workspace, template, dossier=records.dossier(workspace, specimen_id), picture=picture)


def of_day(workspace: Workspace, day: date) -> str:
    """Unresolved specimens first. Controls have their own table, and are not counted among the specimens."""
    found = results.find(workspace, results.Search(days=(day, day)), count=MOST_IN_A_DAY + 1)
    if len(found) > MOST_IN_A_DAY:
        raise LabeltoolError(f"{day} has over {MOST_IN_A_DAY:,} specimens, too many to print. Export them instead.")
    dossiers = [records.dossier(workspace, result.id) for result in found]
    firsts = [one.take.specimen.photos[0] for one in dossiers]
    thumbnails = in_threads(partial(_picture, workspace, side=THUMBNAIL_SIDE), firsts)
    return _render(
        workspace,
        "day.html",
        day=day,
        rows=list(zip(dossiers, thumbnails, strict=True)),
        tally=Counter(result.verdict if result.resolved else None for result in found),
        controls=[(control, lots.get(workspace, control.lot_id)) for control in controls.of_day(workspace, day)],
        overrides=audit.find(workspace, audit.Search((day, day), action="overrode a stop"), count=MOST_IN_A_DAY),
    )


def _picture(workspace: Workspace, photo: Photo, *, side: int) -> str | None:
    """As a data URL. None if the stored file is missing or damaged."""
    try:
        jpeg = encode_jpeg(decode(photos.read_original(workspace, photo), at_least=side), long_side=side)
    except BadPhotoError:
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _render(workspace: Workspace, template: str, **values: Any) -> str:
    shared = {
        "profile": workspace.profile,
        "person": workspace.actor.name,
        "made_at": now(),
        "demo": is_demo(workspace),
    }
    return _templates().get_template(template).render(values | shared, words=partial(records.verdict_words, workspace))


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader("labeltool.workflow.lab"), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"local": local, "standing": records.standing_words, "remarks": records.remarks}
    templates.filters["model"] = predict.describe
    templates.globals["symbols"] = records.SYMBOLS
    return templates
