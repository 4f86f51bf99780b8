"""A maker's colour chart, or a strip at known levels, as a photo."""

import numpy as np

from labeltool.rig.simulator import photograph
from labeltool.rig.simulator.specimens import specimen_at
from labeltool.vision.decode import encode_jpeg


def strip_photo(seed, lot_shift=0, **levels):
    return encode_jpeg(photograph(specimen_at(levels), np.random.default_rng(seed), lot_shift=lot_shift))


def printed_chart(reference, patch, pads, *, light):
    """A row a pad, under one of the reference's patches, in a light of these gains. Also each row's boxes, by name."""
    x, y, width, height = patch
    rows = {"patch": [np.median(reference[y : y + height, x : x + width], axis=(0, 1))]}
    rows |= {pad.name: [level.rgb for level in pad.levels] for pad in pads}
    chart, boxes = np.full(reference.shape, 200.0), {}
    for down, (name, colours) in enumerate(rows.items()):
        boxes[name] = [(100 + 100 * across, 40 + 90 * down, 70, 60) for across in range(len(colours))]
        for (x, y, width, height), colour in zip(boxes[name], colours, strict=True):
            chart[y : y + height, x : x + width] = colour
    return np.rint(chart * light).astype(np.uint8), boxes
