"""Print the median seconds that anomalib's PatchCore takes for a photo. Run it in an environment that has anomalib.

WideResNet-50 at 256 px, with a bank of a tenth of the patches of 289 good screws. The weights and the bank are random,
which changes no timing, and decoding the photo is left out, in the peer's favour.
"""

import time
from statistics import median

import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel

BANK = 289 * 32 * 32 // 10


@torch.inference_mode()
def main() -> None:
    model = PatchcoreModel(layers=["layer2", "layer3"], backbone="wide_resnet50_2", pre_trained=False).eval()
    model.memory_bank = torch.randn(BANK, 1536)
    times = []
    for _ in range(12):
        photo, start = torch.rand(1, 3, 256, 256), time.perf_counter()
        model(photo)
        times.append(time.perf_counter() - start)
    print(median(times[2:]))


if __name__ == "__main__":
    main()
