"""From a part's photos to its bin. It is good only if nothing at all is in doubt."""

import logging
import time
from concurrent.futures import Executor, Future

from labeltool.errors import LabeltoolError
from labeltool.line_records import Bin, Part, Settings
from labeltool.records import Reading, Verdict
from labeltool.rig.models import Installed
from labeltool.vision.decode import decode
from labeltool.vision.dimensions import Fit, Measurement, gauge
from labeltool.vision.measure import measure

NO_MODEL = "There is no model to judge its thread."
ON_TRIAL = "It looks good, but the model is on trial."
LATE = "It was not judged in time."
FAILED = "It could not be judged, because of a fault in the rig. The rig's log has more."

logger = logging.getLogger(__name__)


class Judgement:
    """Each photo is worked on from the moment that it is taken, while the next is being taken."""

    def __init__(self, pool: Executor, model: Installed, settings: Settings) -> None:
        self._pool, self._model, self._profile = pool, model, settings.profile
        self._deadline = time.monotonic() + settings.timing.deadline_ms / 1000
        self._readings: dict[int, Future[Reading]] = {}
        self._measurements: list[Future[Measurement]] = []

    def add(self, view: int, photo: bytes, *, measured: bool) -> None:
        if measured:
            self._measurements.append(self._pool.submit(self._measure, photo))
        if self._model.classifier:
            self._readings[view] = self._pool.submit(self._model.classifier.read, photo)

    def of(self, part: Part) -> Part:
        try:
            part = self._with_findings(part)
            judged, why = choose_bin(part, trial=self._model.trial)
        except TimeoutError:
            judged, why = Bin.REVIEW, LATE
        except LabeltoolError as error:
            judged, why = Bin.REVIEW, str(error)
        except Exception:
            logger.exception("Part %s could not be judged.", part.number)
            judged, why = Bin.REVIEW, FAILED
        futures: list[Future] = [*self._measurements, *self._readings.values()]
        for unwanted in futures:
            unwanted.cancel()
        return part.model_copy(update={"judged": judged, "why": why})

    def _measure(self, photo: bytes) -> Measurement:
        calibration = self._profile.calibration
        return measure(decode(photo), self._profile.region, linear=bool(calibration and calibration.linear))

    def _with_findings(self, part: Part) -> Part:
        measurements = tuple(future.result(self._seconds_left()) for future in self._measurements)
        readings = tuple(self._readings[view].result(self._seconds_left()) for view in sorted(self._readings))
        if self._seconds_left() < 0:
            raise TimeoutError
        gauged = gauge(measurements, self._profile.calibration, self._profile.tolerances)
        return part.model_copy(update={"measurements": measurements, "readings": readings, "gauged": gauged})

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()


def choose_bin(part: Part, *, trial: bool) -> tuple[Bin, str | None]:
    """A defect comes first, since it spoils the measuring too, and then any doubt, and then the size."""
    fit = part.gauged.fit
    if part.thread == Verdict.ABNORMAL:
        return Bin.DEFECT, "The model found a defect."
    if part.thread == Verdict.UNSURE:
        return Bin.REVIEW, next(reading.note for reading in part.readings if reading.verdict == Verdict.UNSURE)
    if fit not in (None, Fit.GOOD):
        return {Fit.TOO_LARGE: Bin.TOO_LARGE, Fit.TOO_SMALL: Bin.TOO_SMALL}.get(fit, Bin.REVIEW), part.gauged.why
    if part.thread != Verdict.NORMAL:
        return Bin.REVIEW, NO_MODEL
    return (Bin.REVIEW, ON_TRIAL) if trial else (Bin.GOOD, None)


def shows_no_fault(part: Part) -> bool:
    """Also of a part that is held back only for want of a trusted model."""
    return part.judged == Bin.GOOD or part.why in (NO_MODEL, ON_TRIAL)


def cautions(model: Installed, settings: Settings | None) -> list[str]:
    if settings is None or settings.profile.kind != "part":
        return []
    profile = settings.profile
    found = {
        "There is no model yet, so no part goes to the good bin. Train one and push it.": not model.classifier,
        "The model is on trial, so parts that look good go to review.": model.trial,
        "There is no calibration, so parts are sorted on defects only.": not profile.calibration,
        "There are no tolerances, so parts are sorted on defects only.": profile.calibration
        and not profile.tolerances.limits,
    }
    return [caution for caution, holds in found.items() if holds]
