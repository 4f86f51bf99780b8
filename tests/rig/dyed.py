"""Screws whose defects are dyed red, and a tiny real model that sees only the dye, so that no test has to train."""

import numpy as np
import onnx.parser

from labeltool.profiles import built_in_profiles, load_profile
from labeltool.recipes import Recipe
from labeltool.records import now
from labeltool.rig.simulator import photograph_screw
from labeltool.store.bundle import GRAPH, MANIFEST, Bundle, Manifest, digest_of, write_folder

DYE = """
<ir_version: 8, opset_import: ["" : 13]>
dye (float[1, 3, H, W] pixels) => (float[1] logit, float[1] strangeness)
<float[3] weights = {100, 0, -100}, float[1] bias = {-15}, float[1] zero = {0}> {
    colour = ReduceMean <axes = [2, 3], keepdims = 0> (pixels)
    redness = MatMul(colour, weights)
    logit = Add(redness, bias)
    strangeness = Mul(logit, zero)
}
"""


def photograph(screw, rng):
    photo = photograph_screw(screw, rng)[0]
    return (photo * np.float32([1, 1, 0.5])).astype(np.uint8) if screw.defect else photo


def bundle(folder, name):
    graph = onnx.parser.parse_model(DYE).SerializeToString()
    manifest = Manifest(
        name=name,
        created_at=now(),
        recipe=Recipe(name="dye", title="Dye", network="dye"),
        profile=load_profile(built_in_profiles()["screw"])[0],
        seed=0,
        label_ids=(),
        spoiled=0,
        unsure_between=(0.3, 0.7),
        samples={},
        files={GRAPH: digest_of(graph)},
    )
    write_folder(folder / name, {GRAPH: graph, MANIFEST: manifest.model_dump_json().encode()})
    return Bundle.in_folder(folder / name)
