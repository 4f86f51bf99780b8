"""Small made-up pictures, whose right answers are known."""

import numpy as np

from labeltool.learning.networks import build, score
from labeltool.profiles import Level, Pad, Profile
from labeltool.recipes import default_recipe
from labeltool.records import Example, unheard

RAINBOW = ["#b43440", "#dc8c3a", "#d6ba48", "#80a250", "#305c90"]
CROPS = Profile(kind="cartridge", name="Crops")


def pad(name, colours, states):
    """`states` has a letter a level: n for normal and A for abnormal."""
    levels = [Level(name=str(i), colour=colours[i], normal=state == "n") for i, state in enumerate(states)]
    return Pad(name=name, box=(0, 0, 8, 8), levels=levels)


def chart(*pads):
    return Profile(kind="cartridge", name="Test", pads=pads)


THREE_PADS = chart(
    pad("both", RAINBOW, "AnnnA"),
    pad("high", ["#dedac2", "#58969e"], "nA"),
    pad("low", ["#ded690", "#b08864", "#764a52"], "Ann"),
)
NORMAL = (2, 0, 2)


def tiles(positions, profile=THREE_PADS):
    """A prepared picture with each pad at a position on its row."""
    rows = [np.array([level.rgb for level in each.levels]) for each in profile.pads]
    colours = [[np.interp(at, range(len(row)), c) for c in row.T] for at, row in zip(positions, rows, strict=True)]
    return np.hstack([np.full((32, 32, 3), colour) for colour in colours]).round().astype(np.uint8)


def shifted_lot(count, seed):
    """Cartridges whose first pad shows 0.7 of a level too high, and whose second only ever gets 0.4 of the way."""
    rng = np.random.default_rng(seed)
    examples = []
    for family in range(count):
        levels = [rng.choice(5, p=[0.12, 0.25, 0.25, 0.26, 0.12]), int(rng.random() < 0.2), rng.integers(1, 3)]
        shown = np.array([levels[0] + 0.7, 0.4 * levels[1], levels[2]]) + rng.normal(0, 0.03, 3)
        names = {each.name: str(level) for each, level in zip(THREE_PADS.pads, levels, strict=True)}
        examples.append(Example(tiles(shown), bool(levels[0] in (0, 4) or levels[1]), family, names))
    return examples


CROP_CORNERS = (np.s_[:48, :48], np.s_[:48, 48:], np.s_[48:, 48:])


def crop(rng, guilty=None):
    """Three wandering pads on black. The first is abnormal on both sides, the second barely differs from its surround,
    and the third is abnormal in a colour that is normal on the first."""
    first = rng.choice([0, 4]) if guilty == 0 else rng.integers(1, 4)
    colours = [
        THREE_PADS.pads[0].levels[first].rgb,
        (190, 207, 200) if guilty == 1 else (215, 212, 195),
        THREE_PADS.pads[0].levels[2].rgb if guilty == 2 else (220, 195, 185),
    ]
    picture = np.zeros((96, 96, 3))
    for (y, x), colour in zip(np.array([(24, 24), (24, 70), (70, 70)]) + rng.integers(-7, 8, 2), colours, strict=True):
        picture[y - 13 : y + 13, x - 13 : x + 13] = (212, 210, 202)
        picture[y - 8 : y + 8, x - 8 : x + 8] = colour
    return (picture * rng.uniform(0.9, 1.08) * rng.normal(1, 0.01, picture.shape)).round().astype(np.uint8)


def crops(abnormal, normal, seed):
    rng = np.random.default_rng(seed)
    return [Example(crop(rng, i % 3 if i < abnormal else None), i < abnormal, i) for i in range(abnormal + normal)]


def unfitted(profile=THREE_PADS):
    shape = (32 + 4 * bool(profile.blank), 32 * len(profile.pads)) if profile.pads else (96, 96)
    return build(default_recipe(profile), profile, shape)


def fitted(examples, profile=THREE_PADS, seed=0):
    network = unfitted(profile)
    network.fit(examples, seed=seed, progress=unheard)
    return network


def read(network, picture):
    """The outputs for one picture, with its `score`."""
    outputs = {name: values[0] for name, values in score(network, picture[None]).items()}
    return outputs | {"score": 1 / (1 + np.exp(-float(outputs["logit"])))}


def accuracy(network, examples):
    logits = score(network, np.stack([example.pixels for example in examples]))["logit"]
    return np.mean((logits > 0) == [example.abnormal for example in examples])
