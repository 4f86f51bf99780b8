"""Say where an explanation's evidence lies, and whether that is where it should be."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Pad, Profile
from labeltool.records import Attribution, Label, Photo, Prepared, Reading, Record, Verdict
from labeltool.vision import checks, overlay
from labeltool.vision.foreground import foreground
from labeltool.vision.parts import marked_area
from labeltool.vision.prepare import STRIP

ON_TARGET = 0.5
"""The least share of the evidence that must lie where it should."""
NEAR_A_BOX = 0.04
"""Of the photo. A map is coarser than a person's box."""


class Evidence(Record):
    sentence: str
    shares: dict[str, float]
    """By pad, or on the part. Empty for an empty map, and where the part fills the photo."""
    off_target: bool = False


def audit(
    profile: Profile, photo: Photo, seen: Prepared, found: Attribution, reading: Reading, label: Label | None
) -> Evidence:
    said = _said(reading)
    if overlay.is_empty(found):
        return Evidence(sentence=f"{said} The map is empty: nothing stands out as abnormal.", shares={})
    weights = found.values.clip(0) / found.values.clip(0).sum()
    on_blank = float(weights[-STRIP:].sum()) if profile.blank else 0
    if on_blank > 1 - ON_TARGET:
        shares, where = {"blank": on_blank}, f"{on_blank:.0%} of the evidence is on the blank."
        astray: str | None = "that is the sample's own colour, not a pad's"
    elif profile.pads:
        weights = weights[:-STRIP] if profile.blank else weights
        shares, where, astray = _on_pads(profile.pads, weights, seen, reading, label)
    else:
        boxes = [mark.box for mark in label.marks if mark.photo_id == photo.id] if label else []
        shares, where, astray = _on_part("part" if profile.kind == "part" else "pads", weights, seen, boxes)
    sentence = f"{said} {where}" + (f" Off target: {astray}." if astray else "")
    return Evidence(sentence=sentence, shares=shares, off_target=bool(astray))


Where = tuple[dict[str, float], str, str | None]
"""The shares, the same in words, and what is wrong with them."""


def _said(reading: Reading) -> str:
    out = [f"{pad.name} reads {pad.level}" for pad in reading.pads if pad.verdict == reading.verdict != Verdict.NORMAL]
    return f"{reading.verdict.title()}{': ' * bool(out)}{', '.join(out)}."


def _on_pads(pads: Sequence[Pad], weights: NDArray, seen: Prepared, reading: Reading, label: Label | None) -> Where:
    shares = {pad.name: float(tile.sum()) for pad, tile in zip(pads, np.hsplit(weights, len(pads)), strict=True)}
    top = max(shares, key=shares.__getitem__)
    only = [pad.name for pad in reading.pads if pad.verdict != Verdict.NORMAL] == [top]
    where = f"{shares[top]:.0%} of the evidence is on {'that pad' if only else top}."
    levels = label.levels if label else {}
    marked = [pad.name for pad in pads if (level := pad.level(levels.get(pad.name, ""))) and not level.normal]
    if seen.problem in [fault.format(top) for fault in (checks.UNEVEN, checks.MISSING, checks.COVERED)]:
        return shares, where, f"the box of {top} may have missed its pad"
    if (
        marked
        and top not in marked
        and not any(pad.name in marked and pad.verdict == Verdict.ABNORMAL for pad in reading.pads)
    ):
        return shares, where, f"the person marked {', '.join(marked)}"
    return shares, where, None


def _on_part(name: str, weights: NDArray, seen: Prepared, boxes: Sequence[tuple[float, float, float, float]]) -> Where:
    if boxes:
        near = [np.add(box, NEAR_A_BOX * np.array([-1, -1, 1, 1])) for box in boxes]
        share = float(weights[marked_area(seen, near, weights.shape)].sum())
        astray = None if share >= ON_TARGET else "the person boxed another place"
        return {"boxed defect": share}, f"{share:.0%} of the evidence is on the boxed defect.", astray
    thing = foreground(seen.pixels)
    if thing is None:
        return {}, "The photo has no background that the evidence could stray to.", None
    share = float((weights * cv2.resize(thing.astype(np.float32), weights.shape[::-1])).sum())
    astray = None if share >= ON_TARGET else "most of it is on the background"
    return {name: share}, f"{share:.0%} of the evidence is on the {name}.", astray
