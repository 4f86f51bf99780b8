"""Label Studio's exports (JSON, JSON_MIN and CSV) as rows of a label table, one an annotation."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from labeltool.errors import LabeltoolError, first_fault
from labeltool.records import fold
from labeltool.workflow.exchange.label_rows import VERDICTS, LabelTable
from labeltool.workflow.exchange.sources import is_photo_name
from labeltool.workflow.exchange.tables import MAX_TABLE_ROWS, too_large

TELLTALES = {"annotation_id", "annotator"}
"""Columns that only its CSV has."""

Flat = tuple[str, dict[str, Any]]
"""An annotation's place in the file, then its task's data and its answers by name, as JSON_MIN has them."""

_BOOKKEEPING = {*TELLTALES, "id", "created_at", "updated_at", "lead_time"}
_FILING = {"specimen", "group", "split"}
_UPLOAD = re.compile(r"(?:^|/)upload/(?:\d+/)?([0-9a-f]{8}-([^/]+))$")


class _Result(BaseModel):
    from_name: str = ""
    value: dict[str, Any] = {}


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False


class _Task(BaseModel):
    id: int | None = None
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class _Rectangle(BaseModel):
    """In percent of the picture."""

    x: float
    y: float
    width: float = Field(ge=0)
    height: float = Field(ge=0)
    rotation: float = 0

    @property
    def corners(self) -> list[float]:
        edges = self.x, self.y, self.x + self.width, self.y + self.height
        return [min(max(edge / 100, 0), 1) for edge in edges]


_ITEMS, _TASKS, _RECTANGLES = TypeAdapter(list[dict[str, Any]]), TypeAdapter(list[_Task]), TypeAdapter(list[_Rectangle])


def cleaned(name: str) -> str:
    """A file's name as an upload leaves it, by Django's `get_valid_filename`, less its letter case."""
    return re.sub(r"[^-\w.]", "", unicodedata.normalize("NFC", name).strip().replace(" ", "_")).casefold()


def add_json(table: LabelTable, data: bytes, name: str) -> None:
    try:
        items = _ITEMS.validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        tasks = _TASKS.validate_python(items) if any(isinstance(item.get("data"), dict) for item in items) else None
    except ValidationError as error:
        raise LabeltoolError(
            f"{name} is not a whole export of Label Studio ({first_fault(error)}). "
            "Export it again as JSON, JSON-MIN or CSV."
        ) from error
    flat = [(f"{name} task {item.get('id', number)}", item) for number, item in enumerate(items, 1)]
    add_flat(table, flat if tasks is None else list(_flattened(table, tasks, name)), name)


def add_flat(table: LabelTable, annotations: Sequence[Flat], name: str) -> None:
    if len(annotations) > MAX_TABLE_ROWS:
        raise too_large(name)
    pads = {fold(pad.name): pad.name for pad in table.profile.pads if pad.levels}
    control = _verdict_control(annotations, name, pads)
    columns = pads | {column: column for column in _FILING} | {fold(control): "label"}
    for place, said in annotations:
        values = {columns[fold(key)]: _choice(value) for key, value in said.items() if fold(key) in columns}
        if not said.get("annotation_id", True):  # Then it is the task's own data, and not anyone's answer.
            values = {column: values[column] for column in _FILING & values.keys()}
        values["file"], upload_name = _file_of(_address(said))
        if boxes := _boxes(table, place, said):
            values["boxes"] = json.dumps(boxes)
        table.add(place, {column: text for column, text in values.items() if text}, upload_name)


def _flattened(table: LabelTable, tasks: list[_Task], name: str) -> Iterator[Flat]:
    """Predictions and drafts are nobody's verdict, so they are not read."""
    for number, task in enumerate(tasks, 1):
        place, given = f"{name} task {task.id or number}", [one for one in task.annotations if not one.was_cancelled]
        address = _address(task.data)
        if len(given) < len(task.annotations):
            table.notes.append(f"{place}, {_file_of(address)[0]}: Someone skipped it, which is not a label.")
        for annotation in given or [_Annotation()]:
            answers: dict[str, list[dict[str, Any]]] = {}
            for result in annotation.result:
                answers.setdefault(result.from_name, []).append(result.value)
            yield place, {key: task.data[key] for key in _FILING & task.data.keys()} | {"image": address} | answers


def _verdict_control(annotations: Sequence[Flat], name: str, pads: dict[str, str]) -> str:
    """The labelling form's author named it: it is the one whose answers include a verdict, or else the only one."""
    answers = {
        (key, fold(_choice(value)))
        for _, said in annotations
        for key, value in said.items()
        if key not in _BOOKKEEPING and fold(key) not in pads
    }
    every = {key for key, text in answers if text and not is_photo_name(_path(text))} - {"image"}
    fitting = sorted({key for key, text in answers if text in VERDICTS} or every - _FILING)
    if len(fitting) > 1:
        raise LabeltoolError(
            f"{name} could have its labels under {' or '.join(fitting)}. Export it as CSV, and keep only one of these."
        )
    return fitting[0] if fitting else "label"


def _parts(value: Any) -> list[Any]:
    """An answer as a list. CSV has it as JSON inside the cell."""
    if isinstance(value, str) and value.startswith(("[{", '["', '{"')):
        try:
            value = from_json(value)
        except ValueError:
            return [value]
    return value if isinstance(value, list) else [] if value is None else [value]


def _choice(value: Any) -> str:
    """Several choices at once come out as one text, which is then not understood."""
    chosen = (_parts(part.get("choices")) if isinstance(part, dict) else [part] for part in _parts(value))
    return " + ".join(str(one) for several in chosen for one in several).strip()


def _address(said: dict[str, Any]) -> str:
    """Of the photo: under `image`, or else under the one name that holds a photo's."""
    found = [value for value in said.values() if isinstance(value, str) and is_photo_name(_path(value))]
    return str(said.get("image") or (found[0] if len(found) == 1 else ""))


def _file_of(address: str) -> tuple[str, str | None]:
    """The name under which Label Studio holds the photo and, for an upload, that name without its random prefix."""
    path = _path(address)
    return (upload[1], upload[2]) if (upload := _UPLOAD.search(path)) else (path, None)


def _path(address: str) -> str:
    """Of an upload, of a file in local storage (`/data/local-files/?d=PATH`), or of one on another server."""
    return unquote(re.sub(r"^.*/local-files/?\?d=|^\w+://[^/]*/|\?.*", "", address))


def _boxes(table: LabelTable, place: str, said: dict[str, Any]) -> list[list[float]]:
    drawn = [part for value in said.values() for part in _parts(value) if isinstance(part, dict) and "height" in part]
    if drawn and table.profile.kind != "part":
        table.notes.append(f"{place}: Its boxes were left out. Only parts have boxes on defects.")
        return []
    try:
        rectangles = _RECTANGLES.validate_python(drawn)
    except ValidationError as error:
        table.problems.append(f"{place}: its boxes are not understood ({first_fault(error)}), so they were left out.")
        return []
    if any(rectangle.rotation for rectangle in rectangles):
        table.problems.append(f"{place}: a rotated box was left out. Draw it again on the Review page.")
    return [rectangle.corners for rectangle in rectangles if not rectangle.rotation]
