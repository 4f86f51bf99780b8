"""Run a model version with ONNX Runtime and turn its scores into a verdict. The app and the rig both use this."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from labeltool.errors import LabeltoolError
from labeltool.records import PadReading, Prepared, Reading, Verdict
from labeltool.store.bundle import GRAPH, Bundle, Manifest
from labeltool.vision.prepare import Preparer

SCORE_TOLERANCE = 1e-3

Outputs = dict[str, NDArray[np.float32]]

onnxruntime.disable_telemetry_events()


class Classifier:
    def __init__(self, bundle: Bundle) -> None:
        self.manifest, self.digest = bundle.manifest, bundle.digest
        self.preparer = Preparer(self.manifest.profile, bundle.reference())
        graph = bundle.read(GRAPH)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Idle threads would otherwise spin on the cores that decoding the next photo needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise LabeltoolError(f"The model {self.manifest.name} cannot be loaded. Retrain. ({error})") from error

    def read(self, photo: bytes) -> Reading:
        return self.judge(self.preparer.prepare(photo))

    def judge(self, prepared: Prepared) -> Reading:
        pixels = prepared.pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
        names = [output.name for output in self._session.get_outputs()]
        values = self._session.run(names, {"pixels": pixels})
        return decide(self.manifest, prepared, {name: value[0] for name, value in zip(names, values, strict=True)})

    def check_samples(self, bundle: Bundle) -> None:
        for name, expected in self.manifest.samples.items():
            score = self.read(bundle.read(name)).score
            if abs(score - expected) > SCORE_TOLERANCE:
                raise LabeltoolError(
                    f"{self.manifest.name} scores a sample photo {score:.3f} here, but {expected:.3f} in training. "
                    "Use one release of labeltool for the app and the rig, and retrain."
                )


def decide(manifest: Manifest, prepared: Prepared, outputs: Outputs) -> Reading:
    """The verdict for one photo's outputs. It is normal only if nothing at all is in doubt."""
    if not prepared.regions or not all(np.isfinite(value).all() for value in outputs.values()):
        reason = prepared.problem or "The model gave no usable score. Read it by eye."
        return Reading(version=manifest.name, verdict=Verdict.UNSURE, score=0.5, note=reason)
    score, pads = probability(outputs["logit"]), _pad_readings(manifest, outputs)
    verdict = _verdict(manifest, score)
    note = prepared.problem or _doubt(verdict, pads, outputs["strangeness"] > 1)
    return Reading(
        version=manifest.name, verdict=Verdict.UNSURE if note else verdict, score=score, pads=pads, note=note
    )


def probability(logit: NDArray[np.float32]) -> float:
    return float(0.5 + 0.5 * np.tanh(np.float64(logit) / 2))


def _verdict(manifest: Manifest, score: float) -> Verdict:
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
            verdict=Verdict.UNSURE if strangeness > 1 else _verdict(manifest, probability(logit)),
        )
        for pad, position, logit, strangeness in zip(manifest.profile.pads, *columns, strict=True)
    )


def _doubt(verdict: Verdict, pads: tuple[PadReading, ...], strange: NDArray[np.bool_]) -> str | None:
    if verdict == Verdict.ABNORMAL and any(pad.verdict == Verdict.ABNORMAL for pad in pads):
        return None
    if strange.any() and pads:
        names = ", ".join(pad.name for pad, is_strange in zip(pads, strange, strict=True) if is_strange)
        return f"The colour of {names} is not on the chart. Read it by eye."
    if strange.any():
        return "This photo is unlike those that the model learned from. Read it by eye."
    close = ", ".join(pad.name for pad in pads if pad.verdict != Verdict.NORMAL)
    if verdict == Verdict.UNSURE or (verdict == Verdict.NORMAL and close):
        return f"Too close to call{f' on {close}' if close else ''}. Read it by eye."
    return None
