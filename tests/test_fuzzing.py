"""Whatever is in a profile or a pushed version, it is either taken whole or refused in plain words."""

import json
import re
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError
from labeltool.profiles import built_in_profiles, load_profile
from labeltool.rig.models import Models
from labeltool.store import versions
from labeltool.store.bundle import MANIFEST, digest_of
from labeltool.store.workspace import Workspace
from labeltool.vision.prepare import Preparer
from tests.specimens import tiny_png

PROFILE = """kind = "cartridge"
name = "Strip"
patches = [[1, 1, 4, 4]]
excluded = [[0, 0, 0.1, 0.1]]
read_window = { low = 60, high = 240 }
[[pads]]
name = "pH"
box = [8, 8, 12, 12]
levels = [{ name = "3", colour = "#d9542b", normal = false }, { name = "4", colour = "#e8852f", normal = true }]
"""
PART = (
    built_in_profiles()["surface"].read_text()
    + """aspect = 1.5
region = [0.1, 0.1, 0.9, 0.9]
tolerances = { diameter = { low = 5.8, high = 6 } }
"""
)
WORDS = st.sampled_from(
    ["", "0", "-1", "1e400", "nan", "1e-300", "9" * 25, "true", '""', "[]", "{}", "[[", '"part"', "\0"]
)
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from([[], {}, [[]]])


@settings(max_examples=300)
@given(st.sampled_from([PROFILE, PART]), st.data())
def test_a_profile(tmp_path_factory, text, data):
    pieces = re.split(r'("[^"]*"|[\w.]+)', text)
    for place in data.draw(st.lists(st.integers(0, len(pieces) - 1), min_size=1, max_size=2)):
        pieces[place] = data.draw(WORDS)
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text("".join(pieces))
    with suppress(LabeltoolError):
        preparer = Preparer(*load_profile(path))
        assert preparer.prepare(tiny_png(0)).pixels.shape[:2] == preparer.shape


@pytest.fixture(scope="module")
def rig_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rig")


@pytest.fixture(scope="module")
def models(rig_folder):
    return Models(rig_folder)


def push(models, rig_folder, archive, digest, files):
    """The rig then has exactly these files, or else has refused and is as it was."""
    before = models.current, sorted(rig_folder.rglob("*"))
    try:
        models.install(archive, digest, trial=False)
    except LabeltoolError:
        assert (models.current, sorted(rig_folder.rglob("*"))) == before
    else:
        assert models.current.classifier.digest == digest
        assert {path.name: path.read_bytes() for path in rig_folder.glob("models/*/*")} == files


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_archive(trained_folder, models, rig_folder, data):
    bundle = versions.bundle(Workspace(trained_folder), "v1")
    archive = bytearray(bundle.archive())
    # Nearly all of it is content, which the hashes cover. The zip's own records are at its ends.
    for place in data.draw(st.lists(st.integers(-600, 60), min_size=1, max_size=3)):
        archive[place] = data.draw(st.integers(0, 255))
    length = data.draw(st.just(len(archive)) | st.integers(0, len(archive)))
    push(models, rig_folder, bytes(archive[:length]), bundle.digest, bundle.rig_files())


@given(st.data())
def test_a_manifest_with_any_value_changed(trained_folder, models, rig_folder, data):
    files = versions.bundle(Workspace(trained_folder), "v1").rig_files()
    holder = manifest = json.loads(files[MANIFEST])
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = data.draw(VALUES)
    files[MANIFEST], buffer = json.dumps(manifest).encode(), BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    push(models, rig_folder, buffer.getvalue(), digest_of(files[MANIFEST]), files)
