"""The one way in which training, review and the rig prepare a photo."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from labeltool.errors import LabeltoolError
from labeltool.profiles import Profile
from labeltool.records import Prepared, Region, Rgb
from labeltool.vision import checks, geometry, parts, settle
from labeltool.vision.align import Aligner, Pose
from labeltool.vision.colour import Correction, Shading, colours_in, fit_correction, to_lab, typical
from labeltool.vision.decode import decode
from labeltool.vision.geometry import Floats, Quads, size_of
from labeltool.vision.placing import Placed, Strip

REVISION = 4
"""Goes up whenever the same photo would be prepared differently, so that caches can tell."""

TILE = 32
STRIP = 4
"""The height of a band under the tiles. With patches but no reference photo, the first band is a row of squares that
show the patches nearest to each tile. With a blank, the last band is filled with its colour."""
WHOLE = 96
GREYED = 128

Corners = tuple[tuple[float, float], ...]

_AMPLE_PIXELS = 16
"""Across a pad's box."""


class Preparer:
    """The same bytes always give the same pixels, and threads may share one."""

    def __init__(self, profile: Profile, reference: bytes | None) -> None:
        self._profile = profile
        self._pads = geometry.quads_of(pad.box for pad in profile.pads)
        self._patches = geometry.quads_of(() if profile.reference else profile.patches)
        self._blank = _blank_of(profile)
        self._scene = None if reference is None else _Scene(profile, decode(reference))

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of `Prepared.pixels`."""
        if self._profile.kind == "part":
            return parts.size_for(self._profile)[::-1]
        bands = bool(len(self._patches)) + len(self._blank)
        return (TILE + STRIP * bands, TILE * len(self._pads)) if self._profile.pads else (WHOLE, WHOLE)

    def prepare(self, data: bytes) -> Prepared:
        """Raises `BadPhotoError` if the bytes do not decode. Any other fault is the result's `problem`."""
        seen = self._prepare(data)
        pixels = seen.pixels.copy()
        for area in self._profile.excluded:
            pixels[geometry.window(area, size_of(pixels))] = GREYED
        return replace(seen, pixels=pixels)

    def _prepare(self, data: bytes) -> Prepared:
        if self._profile.kind == "part":
            return parts.prepare(data, self._profile)
        if self._scene is None:
            return self._by_boxes(decode(data)) if self._profile.pads else _as_it_is(decode(data, at_least=4 * WHOLE))
        rgb, pose = self._scene.find(data)
        if pose is None:
            return self._lost(checks.check_unaligned(rgb) or checks.NO_CARTRIDGE)
        seen = self._scene.prepare(rgb, pose)
        return self._lost(seen) if isinstance(seen, str) else seen

    def locate(self, rgb: Rgb) -> tuple[Corners, ...]:
        """The pad boxes' corners as fractions of the picture, or nothing if the cartridge is not found."""
        if self._scene is None:
            quads = self._pads if geometry.inside(self._pads, size_of(rgb)).all() else self._pads[:0]
        else:
            quads = self._scene.locate(rgb) if self._profile.pads else self._pads
        return tuple(_fractions(quad, rgb) for quad in quads)

    def _by_boxes(self, rgb: Rgb) -> Prepared:
        quads = np.concatenate([self._pads, self._blank, self._patches])
        for name, quad in zip(_box_names(self._profile), quads, strict=False):
            if not geometry.inside(quad, size_of(rgb)).all():
                return self._lost(checks.TOO_SMALL.format(name))
        centres = geometry.scaled(self._pads, settle.CENTRE)
        tiles = geometry.cut_all(rgb, centres, TILE)
        glare = _first(map(checks.check_glare, self._profile.pads, tiles))
        seen = _prepared(tiles, centres, rgb, checks.check_unaligned(rgb) or glare)
        if len(self._patches):
            seen = replace(seen, pixels=np.vstack([seen.pixels, self._strip(rgb)]))
        if len(self._blank):
            tile = geometry.cut(rgb, geometry.scaled(self._blank[0], settle.CENTRE), (TILE, TILE))
            seen = _with_blank(seen, tile, checks.check_blank(tile))
        return seen

    def _strip(self, rgb: Rgb) -> Rgb:
        """Nothing says what colour the patches should be, so the model is shown them. Too few repeat."""
        gaps = np.linalg.norm(self._pads.mean(axis=1)[:, None] - self._patches.mean(axis=1), axis=2)
        nearest = gaps.argsort(kind="stable").take(np.arange(TILE // STRIP), axis=1, mode="wrap")
        colours = np.rint(_patch_colours(rgb, self._patches)).astype(np.uint8)[nearest.reshape(1, -1)]
        return np.asarray(colours.repeat(STRIP, axis=0).repeat(STRIP, axis=1))

    def _lost(self, problem: str) -> Prepared:
        return Prepared(np.zeros((*self.shape, 3), np.uint8), (), problem)


@dataclass(frozen=True)
class _Light:
    """The light of one photo. With no patches, colours are left as they are."""

    shades: Floats
    correction: Correction | None = None
    problem: str | None = None

    def correct(self, tile: Rgb, index: int) -> Rgb:
        if self.correction is None:
            return tile
        colours = self.correction.apply(tile.reshape(-1, 3) / (255 * self.shades[index]))
        return np.rint(255 * colours.clip(0, 1)).astype(np.uint8).reshape(tile.shape)

    def gain_at(self, pale: Floats) -> Floats:
        """A plain gain that corrects this colour, short of burning it out. Dark patches alone would overshoot."""
        if self.correction is None:
            return np.ones(3)
        seen = pale.clip(25) / 255
        true = self.correction.apply(seen[None])[0].clip(0.1)
        return np.asarray(true / max(true.max(), 1) / seen)


class _Scene:
    """All that is known from the reference photo."""

    def __init__(self, profile: Profile, reference: Rgb) -> None:
        _refuse_stray_boxes(profile, size_of(reference))
        self._profile = profile
        self._outline = geometry.outline(size_of(reference))
        self._pads = geometry.quads_of(pad.box for pad in profile.pads)
        self._patches = geometry.quads_of(profile.patches)
        self._wetted = np.concatenate([self._pads, _blank_of(profile)])
        self.aligner = Aligner(reference, self._wetted, self._patches)
        view, pads = self.aligner.view, self.aligner.in_view(self._wetted)
        self._checks = checks.SceneChecks(view, pads, self.aligner.scale, corrected=bool(profile.patches))
        self._housings = [settle.housing_beside(reference, quad) for quad in self._wetted]
        background = checks.background_of(reference)
        self._backgrounds = [np.vstack([background, settle.unlike_pad(housing)]) for housing in self._housings]
        if profile.patches:
            self._true = _patch_colours(reference, self._patches)
            boxes = self.aligner.in_view(np.concatenate([self._pads, self._patches]))
            self._shading = Shading(view, boxes, avoid=geometry.scaled(pads[len(self._pads) :], 3))
            gaps = np.linalg.norm(self._wetted.mean(axis=1)[:, None] - self._pads.mean(axis=1), axis=2)
            self._lit_as = gaps.argmin(axis=1) if profile.pads else None
            """The blank takes the light of the nearest pad, since the sample may stain what lies around it."""
        self._strip = Strip.of(profile, reference, self._wetted)
        narrowest = geometry.sides(np.concatenate([self._pads, self._outline])).min()
        self._detail = min(1, max(0.75 * self.aligner.scale, _AMPLE_PIXELS / narrowest))
        """Pixels of a photo needed for one of the reference."""
        self._long_side = max(640, ceil(self._detail * max(reference.shape)))

    def find(self, data: bytes) -> tuple[Rgb, Pose | None]:
        """Decode no more pixels than a photo framed like the reference needs, and more if that is not enough."""
        rgb = decode(data, at_least=self._long_side)
        pose = self.aligner.find(rgb)
        if pose is None or self._zoom(pose) < 0.75 * self._detail:
            larger = decode(data, at_least=3 * self._long_side)
            if larger.shape != rgb.shape:
                return larger, self.aligner.find(larger)
        return rgb, pose

    def locate(self, rgb: Rgb) -> Quads:
        """The pads' boxes in a photo, or none if the cartridge or its strip is not found."""
        pose = self.aligner.find(rgb)
        placed = pose and self._place(rgb, pose, self._light(rgb, pose))
        return placed.boxes[: len(self._pads)] if placed else self._pads[:0]

    def prepare(self, rgb: Rgb, pose: Pose) -> Prepared | str:
        """Only the problem, if the strip is not found."""
        light = self._light(rgb, pose)
        if not self._profile.pads:
            problem = _first(self._scene_problems(rgb, pose, self._pads)) or light.problem
            whole = geometry.project(self._outline, pose.homography)
            seen = geometry.cut(rgb, whole[0], (WHOLE, WHOLE))
            return _prepared(light.correct(seen, 0)[None], whole, rgb, problem or checks.check_spots(seen))
        placed = self._place(rgb, pose, light)
        problem = _first(self._scene_problems(rgb, pose, placed.boxes if placed else pose.place(self._wetted)))
        if placed is None:
            return problem or checks.NO_STRIP
        return self._prepare_pads(rgb, pose, light, placed, problem or light.problem or placed.problem)

    def _place(self, rgb: Rgb, pose: Pose, light: _Light) -> Placed | None:
        if self._strip is None:
            return Placed.on_card(pose.place(self._wetted))
        around = geometry.cut_all(rgb, geometry.scaled(pose.place(self._pads), 4), 12)
        return self._strip.place(rgb, pose, light.gain_at(np.percentile(around, 90, axis=(0, 1, 2))))

    def _prepare_pads(self, rgb: Rgb, pose: Pose, light: _Light, placed: Placed, problem: str | None) -> Prepared:
        pads, boxes = self._profile.pads, placed.boxes
        slips = np.array([self._slip(rgb, box, light, index) for index, box in enumerate(boxes)])
        centres = np.array([settle.part_of(box, slip, settle.CENTRE) for box, slip in zip(boxes, slips, strict=True)])
        seen = geometry.cut_all(rgb, centres, TILE)
        tiles = np.array([light.correct(tile, index) for index, tile in enumerate(seen)])
        unseen = [each[:0] if there else each for each, there in zip(self._backgrounds, placed.outlined, strict=True)]
        problem = (
            problem
            or _first(map(checks.check_place, pads, tiles, self._backgrounds))
            or _first(map(checks.check_glare, pads, seen))
            or self._checks.cover(pose.view, pads, (slips.any(axis=1) | placed.moved).tolist())
            or _first(map(checks.check_colour, pads, tiles, unseen))
        )
        prepared = _prepared(tiles[: len(pads)], centres[: len(pads)], rgb, problem)
        return _with_blank(prepared, tiles[-1], checks.check_blank(seen[-1])) if self._profile.blank else prepared

    def _zoom(self, pose: Pose) -> float:
        return float(geometry.sides(pose.place(self._outline)).sum() / geometry.sides(self._outline).sum())

    def _light(self, rgb: Rgb, pose: Pose) -> _Light:
        if not self._profile.patches:
            return _Light(np.ones(0))
        shades = self._shading.measure(pose.view)
        seen = _patch_colours(rgb, pose.place(self._patches))
        correction = fit_correction(seen / (255 * shades[len(self._pads) :, None]), self._true / 255)
        problem = checks.check_patches(seen, self._true, correction)
        return _Light(shades[self._lit_as] if self._profile.pads else np.ones(1), correction, problem)

    def _slip(self, rgb: Rgb, box: Floats, light: _Light, index: int) -> Floats:
        cells = light.correct(geometry.cut(rgb, box, (settle.CELLS, settle.CELLS)), index)
        return settle.slip(to_lab(cells.astype(float)), self._housings[index])

    def _scene_problems(self, rgb: Rgb, pose: Pose, wetted: Quads) -> Iterator[str | None]:
        """Causes come before their effects: a tiny cartridge looks blurred too."""
        boxes = np.concatenate([wetted, pose.place(self._patches)])
        for name, box in zip(_box_names(self._profile), boxes, strict=True):
            if not geometry.inside(geometry.scaled(box, settle.CENTRE), size_of(rgb)).all():
                yield checks.OUT_OF_VIEW.format(name[0].upper() + name[1:])
        yield self._checks.exposure(pose.view)
        if self._zoom(pose) < self._detail / 4:
            yield checks.TOO_FAR
        yield self._checks.focus(pose.view)


def _first(problems: Iterable[str | None]) -> str | None:
    return next(filter(None, problems), None)


def _blank_of(profile: Profile) -> Quads:
    return geometry.quads_of([profile.blank] if profile.blank else [])


def _box_names(profile: Profile) -> list[str]:
    """Of the pads, the blank and the patches, in that order."""
    pads = [f"the {pad.name} pad" for pad in profile.pads]
    return pads + ["the blank"] * bool(profile.blank) + ["a colour patch"] * len(profile.patches)


def _with_blank(seen: Prepared, tile: Rgb, problem: str | None) -> Prepared:
    band = np.full((STRIP, seen.pixels.shape[1], 3), np.rint(typical(tile[None])), np.uint8)
    return replace(seen, pixels=np.vstack([seen.pixels, band]), problem=seen.problem or problem)


def _refuse_stray_boxes(profile: Profile, size: tuple[int, int]) -> None:
    boxes = {f"pad {pad.name}": pad.box for pad in profile.pads}
    boxes |= {f"patch {number}": box for number, box in enumerate(profile.patches, 1)}
    boxes |= {"the blank": profile.blank} if profile.blank else {}
    for name, box in boxes.items():
        if not geometry.inside(geometry.quads_of([box]), size).all():
            raise LabeltoolError(
                f"The box of {name}, {list(box)}, lies outside the reference photo, which is {size[0]} x {size[1]}. "
                "Give [x, y, width, height] in that photo's pixels."
            )


def _as_it_is(rgb: Rgb) -> Prepared:
    problem = checks.check_unaligned(rgb) or checks.check_spots(rgb)
    return _prepared(geometry.resize(rgb, (WHOLE, WHOLE))[None], geometry.outline(size_of(rgb)), rgb, problem)


def _prepared(tiles: Rgb, quads: Quads, rgb: Rgb, problem: str | None) -> Prepared:
    side = tiles.shape[1]
    regions = (Region(box=(i * side, 0, side, side), corners=_fractions(quad, rgb)) for i, quad in enumerate(quads))
    return Prepared(np.hstack(list(tiles)), tuple(regions), problem)


def _patch_colours(rgb: Rgb, patches: Quads) -> Floats:
    return colours_in(rgb, geometry.scaled(patches, settle.CENTRE))


def _fractions(quad: Floats, rgb: Rgb) -> Corners:
    return tuple((x, y) for x, y in (quad / size_of(rgb)).tolist())
