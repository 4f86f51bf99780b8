"""The four explainers, for any network. Captum and grad-cam take seconds to import, so they load on first use."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from labeltool.learning.network import Network, to_tensor
from labeltool.records import Attribution, Method, ModelInput

FAINT = 0.05
"""A map is empty unless the score is this much above that of the normal baseline."""
WEAK = 0.3
IG_STEPS = (24, 96, 384, 1536)
IG_TOLERANCE = 0.02
"""Steps are added until the attributions sum to the change in the logit within this share of it, or of 1 if more."""


class _Logit(nn.Module):
    """A network as the explainers want it: one output, and at least one parameter to tell its device by."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.marker = nn.Parameter(torch.empty(0), requires_grad=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network.logit(pixels)


def explain(network: Network, pixels: ModelInput, method: Method) -> Attribution:
    """Why the network leans to abnormal on one prepared picture.

    The strength is how far the score has risen above the baseline's, so a normal picture is never given a hot spot.
    """
    model, picture = _Logit(network), to_tensor(pixels[None])
    with torch.no_grad():
        baseline = network.baseline(picture)
        before, after = model(torch.cat([baseline, picture]))
    picture.requires_grad_()
    with torch.enable_grad():
        if method == Method.IG:
            values = _integrated_gradients(model, picture, baseline, float(after - before))
            caption = f"Integrated Gradients on {network.input_name}, from {network.baseline_name}"
        elif method == Method.SALIENCY:
            values, caption = _saliency(model, picture), f"Saliency on {network.input_name}"
        else:
            values = _grad_cam(model, picture, method)
            caption = f"{'Grad-CAM' if method == Method.GRADCAM else 'Grad-CAM++'} on {network.evidence_name}"
    strength = float(after.sigmoid() - before.sigmoid())
    if strength < FAINT or values.max() <= 0:
        return Attribution(values, 0.0, f"{caption}. The map is empty: nothing stands out as abnormal.")
    return Attribution(
        values, strength, f"{caption}.{' The evidence is slight, so the map is faint.' * (strength < WEAK)}"
    )


def _evidence(logit: Tensor) -> Tensor:
    """Minus the log of the chance of normal. Unlike the logit's, its gradient fades on a normal picture."""
    return nn.functional.softplus(logit)


def _integrated_gradients(model: _Logit, picture: Tensor, baseline: Tensor, change: float) -> NDArray[np.float32]:
    from captum.attr import IntegratedGradients

    explainer, network = IntegratedGradients(model), model.network
    for steps in (steps for steps in IG_STEPS if steps <= network.most_ig_steps):
        values = explainer.attribute(picture, baseline, n_steps=steps, internal_batch_size=network.at_once).detach()
        if abs(float(values.sum()) - change) <= IG_TOLERANCE * max(abs(change), 1):
            break
    return values[0].sum(0).float().numpy()


def _saliency(model: _Logit, picture: Tensor) -> NDArray[np.float32]:
    from captum.attr import Saliency

    return Saliency(lambda pixels: _evidence(model(pixels))).attribute(picture)[0].amax(0).numpy()


def _grad_cam(model: _Logit, picture: Tensor, method: Method) -> NDArray[np.float32]:
    """Takes the library's map before it is stretched to 0..1. Its `with` block is avoided: it swallows IndexError."""
    from pytorch_grad_cam import GradCAM, GradCAMPlusPlus

    layer = model.network.evidence
    cam = (GradCAM if method == Method.GRADCAM else GradCAMPlusPlus)(model, [layer])
    hooks = cam.activations_and_grads
    try:
        torch.autograd.grad(_evidence(hooks(picture)), picture)
        cells = cam.get_cam_image(picture, layer, [], hooks.activations[0].numpy(), hooks.gradients[0].numpy())
    finally:
        hooks.release()
    return model.network.enlarge(torch.from_numpy(cells)[None].relu().float(), picture.shape[2:])[0, 0].numpy()
