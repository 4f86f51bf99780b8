"""From a model's logits on labels that it never saw, to honest scores and the band in which it is unsure."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit

NARROWEST_BAND = (0.3, 0.7)
PLAINLY_NORMAL = 0.01
"""A score under this is never made unsure just to be on the safe side."""
HALF_A_MISS = 0.5
"""So many expected misses are always allowed. With few abnormals, the band would otherwise sink below every normal."""
SLOPE_DOUBT = 0.5
"""The spread of the slope's logarithm before any label, so that a handful of labels cannot move it far."""


def fit_slope(logits: NDArray[np.floating], abnormal: NDArray[np.bool_]) -> float:
    """Temperature scaling (Guo et al., 2017). It has no offset: the queue's mix of verdicts is not the lab's."""
    margins = np.where(abnormal, logits, -logits)

    def cost(log_slope: float) -> float:
        return float(np.logaddexp(0, -np.exp(log_slope) * margins).sum() + (log_slope / SLOPE_DOUBT) ** 2 / 2)

    return round(float(np.exp(minimize_scalar(cost, bounds=(-4, 1), method="bounded").x)), 3)


def unsure_band(
    logits: NDArray[np.floating], abnormal: NDArray[np.bool_], miss_rate: float, *, spare: float = 0
) -> tuple[float, float]:
    """Widen the band downwards until at most `miss_rate` of abnormals score below it. The logits are calibrated.

    That must hold for the abnormals that the scores themselves expect, and, once there are enough to allow one miss,
    for those that are labelled so. Until then one wrong label would make nearly every photo unsure.

    A few abnormals do not show how low the next may score. So the band also takes in the highest scoring `spare` share
    of the normals, which shrinks once the abnormals are enough to allow two misses.
    """
    scores = np.sort(expit(logits))
    expected = scores[scores.cumsum() > max(miss_rate * scores.sum(), HALF_A_MISS)][:1]
    allowed = int(miss_rate * abnormal.sum())
    counted = np.sort(expit(logits[abnormal]))[allowed : allowed + bool(allowed)]
    edges = [NARROWEST_BAND[0], *expected, *counted]
    if spare and not abnormal.all():
        share = spare / max(1, miss_rate * abnormal.sum() / 2)
        edges.append(max(expit(np.quantile(logits[~abnormal], 1 - share)), PLAINLY_NORMAL))
    return float(min(edges)), NARROWEST_BAND[1]
