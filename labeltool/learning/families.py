"""Training judges each photo with its family left out, and sets its limits from that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from labeltool.records import Example

LEAST_CROWD = 5
"""Specimens."""


def specimens_of(examples: Sequence[Example]) -> list[int]:
    """For each example, the index of its specimen's first view."""
    first: dict[int, int] = {}
    return [at if one.specimen is None else first.setdefault(one.specimen, at) for at, one in enumerate(examples)]


def without_crowds(examples: Sequence[Example]) -> tuple[list[Example], list[bool]]:
    """Break a family that holds most, but not all, of a verdict into its specimens. Also gives which examples moved.

    Against the few photos that are left without it, all of its own look odd. Limits set from that let defects pass.
    """
    specimens, crowds = specimens_of(examples), set()
    for verdict in (False, True):
        sizes = Counter(examples[at].family for at in set(specimens) if examples[at].abnormal == verdict)
        crowds |= {family for family, size in sizes.items() if size >= LEAST_CROWD and 0.5 < size / sizes.total() < 1}
    moved, unused = [one.family in crowds for one in examples], max((one.family for one in examples), default=0) + 1
    apart = [
        replace(one, family=unused + specimen) if one.family in crowds else one
        for one, specimen in zip(examples, specimens, strict=True)
    ]
    return apart, moved
