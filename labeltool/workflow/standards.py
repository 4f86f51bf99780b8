"""Build or correct a pad's row from standards: photos of strips at known levels."""

from collections.abc import Iterator
from itertools import combinations
from uuid import uuid4

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.profiles import rgb_of
from labeltool.store import lots
from labeltool.vision.decode import examine
from labeltool.workflow import drafting
from labeltool.workflow.draft import Draft, Standard
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.rows import apart, level_named
from labeltool.workflow.wet_colours import MOST_STANDARDS

UNLIKE = 20
"""A distance in CIELAB that is more than strips, or clear samples, differ by."""


def add(outcome: Outcome, photo: bytes, title: str) -> tuple[Draft, str]:
    """Return the draft with this photo among its standards, and the photo's name there. It gives no level yet."""
    draft = outcome.draft
    examine(photo)
    standard = Standard(photo=drafting.keep_photo(outcome.workspace, photo), title=title)
    if problem := outcome.look_at(standard).problem:
        raise BadPhotoError(problem)
    if draft.standard(standard.photo):
        return draft, standard.photo
    if len(draft.standards) >= MOST_STANDARDS:
        raise LabeltoolError(f"There are {MOST_STANDARDS} standards already. Remove some under Standards.")
    return draft.but(standards=(*draft.standards, standard)), standard.photo


def say_level(outcome: Outcome, photo: str, pad: str, text: str) -> Draft:
    """Say which level a standard's pad is at. A name that the row lacks makes a new level, and none takes it back."""
    draft, text = outcome.draft, text.strip()
    known = [*outcome.printed[pad], *(one.levels[pad] for one in draft.standards if pad in one.levels)]
    level = level_named(text, {level: draft.name_of(level) for level in known}) if text else None
    if text and level is None:
        level = uuid4().hex
        draft = draft.but(names=draft.names | {level: text})
    return with_level(draft, photo, pad, level)


def with_level(draft: Draft, photo: str, pad: str, level: str | None) -> Draft:
    def changed(standard: Standard) -> Standard:
        levels = {key: value for key, value in (standard.levels | {pad: level}).items() if value}
        return standard.model_copy(update={"levels": levels})

    return draft.but(standards=tuple(changed(one) if one.photo == photo else one for one in draft.standards))


def remove(draft: Draft, photo: str) -> Draft:
    """Its levels get back the colours that they had without it."""
    return draft.but(standards=tuple(standard for standard in draft.standards if standard.photo != photo))


def doubts(outcome: Outcome) -> list[str]:
    """Signs that a standard has the wrong level, would teach the row a sample's own colour, or would upset a lot."""
    if not outcome.draft.standards_in_use:
        return []
    return [*_disagreements(outcome), *_strays(outcome), *_tinted(outcome), *_printed_lots(outcome)]


def is_tinted(outcome: Outcome, blank: str | None) -> bool:
    """Whether a blank of this colour is unlike the palest of the standards' own."""
    blanks = [own for standard in outcome.draft.standards_in_use if (own := outcome.look_at(standard).blank)]
    return bool(blank and blanks and apart(blank, max(blanks, key=lambda own: min(rgb_of(own)))) > UNLIKE)


def _disagreements(outcome: Outcome) -> Iterator[str]:
    for pad, name in outcome.draft.pads.items():
        for level, photos in outcome.wet[pad].items():
            pairs = [pair for pair in combinations(photos, 2) if apart(pair[0].colour, pair[1].colour) > UNLIKE]
            for one, other in pairs[:1]:
                yield (
                    f"{one.title} and {other.title} are both given as {name} {outcome.draft.name_of(level)}, "
                    "but differ much in colour. Check their levels under Standards, or remove one."
                )


def _strays(outcome: Outcome) -> Iterator[str]:
    """Real pads lie up to about 30 from their printed swatch."""
    for pad, row in outcome.printed.items():
        for level in (level for level in outcome.wet[pad] if level in row):
            gaps = {other: apart(outcome.rows[pad][level], colour) for other, colour in row.items()}
            if gaps[level] > 2 * UNLIKE and (nearest := min(gaps, key=gaps.__getitem__)) != level:
                said, likelier = map(outcome.draft.name_of, (level, nearest))
                yield (
                    f"{outcome.wet[pad][level][0].title} is given as {outcome.draft.pads[pad]} {said}, "
                    f"but looks far more like {likelier}. Check its level under Standards."
                )


def _tinted(outcome: Outcome) -> Iterator[str]:
    if tinted := [
        one.title for one in outcome.draft.standards_in_use if is_tinted(outcome, outcome.look_at(one).blank)
    ]:
        yield (
            f"The blank shows a coloured sample in {', '.join(tinted)}, and the row would take on its tint. "
            "Remove such photos under Standards, and label them after saving."
        )


def _printed_lots(outcome: Outcome) -> Iterator[str]:
    """A lot's own chart shifts its pads by its gap from the row, which would now hold the gap from print to wet."""
    if names := [lot.name for lot in lots.open_lots(outcome.workspace) if lot.chart]:
        yield (
            f"A lot's own printed chart would undo the standards. After saving, close {', '.join(names)} on the Lots "
            "page, and open each again without its own chart."
        )
