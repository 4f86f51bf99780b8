import itertools
import sys
from dataclasses import replace

import pytest

from benchmarks.line_soak import FAULTS, Soak, breaches
from labeltool.line_records import Bin
from labeltool.rig.simulator import Screw
from tests.rig import dyed

COLLECTOR = """
import pathlib, sys, threading
from labeltool.store.workspace import Workspace
from labeltool.workflow.sorting.collecting import keep_collecting
keep_collecting(Workspace(pathlib.Path(sys.argv[1])), threading.Event())
"""
SCREWS = [Screw(scale=1), Screw(scale=1.05), Screw(scale=0.95), Screw("neck", scale=1)]


@pytest.mark.timeout(900)
def test_the_whole_line_on_the_compiled_firmware_survives_every_fault(firmware, tmp_path):
    bundles = [dyed.bundle(tmp_path, name) for name in ("v1", "v2")]
    screws = map(replace, itertools.cycle(SCREWS))
    soak = Soak(
        tmp_path,
        firmware,
        bundles,
        24,
        lambda folder: [sys.executable, "-c", COLLECTOR, folder],
        screws,
    )
    assert soak.run(dict(zip(range(2, 20, 3), FAULTS, strict=True))) == []
    assert {(screw, went) for screw, went in soak.landed if went != Bin.REVIEW} == set(
        zip(SCREWS, list(Bin)[1:], strict=True)
    )
    assert {reading.version for part in soak.records for reading in part.readings} == {"v1", "v2"}

    # The check itself must see a lost result, a doubled one, and a reject in the good bin.
    assert breaches(soak.landed, soak.records[:-1], soak.workspace)
    assert breaches(soak.landed, [*soak.records, soak.records[-1]], soak.workspace)
    assert breaches([(screw, Bin.GOOD) for screw, _ in soak.landed], soak.records, soak.workspace)
