"""Run a model version with ONNX Runtime and turn its scores into a verdict. The app and the rig both use this."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labeltool.errors import LabeltoolError
from labeltool.records import LotChart, ModelInput, PadReading, Prepared, Reading, Verdict
from labeltool.rig.backbone import Backbone
from labeltool.rig.runtime import open_session
from labeltool.store.bundle import BACKBONE, GRAPH, Bundle, Manifest
from labeltool.vision.checks import sharpness
from labeltool.vision.lots import as_on_chart
from labeltool.vision.prepare import Preparer

SCORE_TOLERANCE = 1e-3
BLURRED = "The photo is more blurred than those that the model learned from. Check the focus and take it again."
OFF_CHART = (
    "The colour of {} is not on the chart. Read it by eye. If this is a true reading, label a few such photos and "
    "retrain, or add a standard in Set-up."
)
_MISFIT = "Use one release of labeltool for the app and the rig, and retrain."

Outputs = dict[str, NDArray[np.float32]]


class Classifier:
    def __init__(self, bundle: Bundle) -> None:
        self.manifest, self.digest = bundle.manifest, bundle.digest
        self.setup = bundle.setup()
        self.preparer = Preparer(self.setup.profile, self.setup.reference)
        self.backbone = Backbone(bundle.read(BACKBONE)) if self.manifest.recipe.backbone else None
        self._session = open_session(bundle.read(GRAPH))

    def read(self, photo: bytes, chart: LotChart | None = None) -> Reading:
        prepared = self.preparer.prepare(photo)
        return self.judge(prepared, self.input_for(as_on_chart(prepared, self.setup.profile, chart)))

    def input_for(self, prepared: Prepared) -> ModelInput:
        return self.backbone.features(prepared.pixels) if self.backbone else prepared.pixels

    def judge(self, prepared: Prepared, model_input: ModelInput) -> Reading:
        pixels = np.ascontiguousarray(model_input.transpose(2, 0, 1))[None].astype(np.float32) / 255
        names = [output.name for output in self._session.get_outputs()]
        values = self._session.run(names, {"pixels": pixels})
        return decide(self.manifest, prepared, {name: value[0] for name, value in zip(names, values, strict=True)})

    def check_samples(self, bundle: Bundle) -> None:
        for name, expected in self.manifest.samples.items():
            score = self._score_sample(bundle.read(name))
            if abs(score - expected) > SCORE_TOLERANCE:
                raise LabeltoolError(
                    f"{self.manifest.name} scores a sample photo {score:.3f} here, but {expected:.3f} in training. "
                    + _MISFIT
                )

    def _score_sample(self, photo: bytes) -> float:
        try:
            return self.read(photo).score
        except Exception as error:  # A graph that loads may take or give anything, and ONNX Runtime's errors vary.
            raise LabeltoolError(f"{self.manifest.name} cannot score a sample photo here. {_MISFIT}") from error


def decide(manifest: Manifest, prepared: Prepared, outputs: Outputs) -> Reading:
    """The verdict for one photo's outputs. It is normal only if nothing at all is in doubt."""
    if not prepared.regions or not all(np.isfinite(value).all() for value in outputs.values()):
        reason = prepared.problem or "The model gave no usable score. Read it by eye."
        return Reading(version=manifest.name, verdict=Verdict.UNSURE, score=0.5, note=reason)
    score, pads = probability(manifest.slope * outputs["logit"]), _pad_readings(manifest, outputs)
    verdict = verdict_for(manifest, score)
    note = prepared.problem or _blur(manifest, prepared, verdict) or _doubt(verdict, pads, outputs["strangeness"] > 1)
    return Reading(
        version=manifest.name, verdict=Verdict.UNSURE if note else verdict, score=score, pads=pads, note=note
    )


def probability(logit: ArrayLike) -> float:
    return float(0.5 + 0.5 * np.tanh(np.asarray(logit, float) / 2))


def verdict_for(manifest: Manifest, score: float) -> Verdict:
    low, high = manifest.unsure_between
    return Verdict.NORMAL if score < low else Verdict.ABNORMAL if score > high else Verdict.UNSURE


def _pad_readings(manifest: Manifest, outputs: Outputs) -> tuple[PadReading, ...]:
    if "position" not in outputs:
        return ()
    columns = outputs["position"], outputs["pad_logit"], outputs["strangeness"]
    return tuple(
        PadReading(
            name=pad.name,
            level=pad.levels[int(np.clip(np.rint(position), 0, len(pad.levels) - 1))].name,
            position=position,
            verdict=Verdict.UNSURE if strangeness > 1 else verdict_for(manifest, probability(manifest.slope * logit)),
        )
        for pad, position, logit, strangeness in zip(manifest.profile.pads, *columns, strict=True)
    )


def _blur(manifest: Manifest, prepared: Prepared, verdict: Verdict) -> str | None:
    if verdict == Verdict.ABNORMAL or not manifest.least_sharpness:
        return None
    return BLURRED if sharpness(prepared.pixels) < manifest.least_sharpness else None


def _doubt(verdict: Verdict, pads: tuple[PadReading, ...], strange: NDArray[np.bool_]) -> str | None:
    if verdict == Verdict.ABNORMAL and any(pad.verdict == Verdict.ABNORMAL for pad in pads):
        return None
    if strange.any() and pads:
        names = ", ".join(pad.name for pad, is_strange in zip(pads, strange, strict=True) if is_strange)
        return OFF_CHART.format(names)
    if strange.any():
        return "This is unlike the photos that the model learned from. Check focus, light and framing, or read by eye."
    close = ", ".join(pad.name for pad in pads if pad.verdict != Verdict.NORMAL)
    if verdict == Verdict.UNSURE or (verdict == Verdict.NORMAL and close):
        where = f" on {close}" if close else ": no one pad is in doubt, but they add up" if len(pads) > 1 else ""
        return f"Too close to call{where}. Read it by eye."
    return None
