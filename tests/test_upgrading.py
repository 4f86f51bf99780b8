"""A workspace from each release opens whole. `tests/workspaces/make.py` writes one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import labeltool
from labeltool.store import photos
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_png, examine
from labeltool.workflow.trust import gate
from tests.serving import rows_of


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("workspaces").glob("*.zip")), ids=lambda path: path.stem
)
def test_its_labels_and_models_are_as_they_were_and_work_goes_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    lab = labeltool.open(tmp_path / "lab")
    assert lab.verify() == []
    lab.export(tmp_path / "now.csv")
    assert rows_of((tmp_path / "now.csv").read_text("utf-8")) == rows_of((tmp_path / "export.csv").read_text("utf-8"))
    for version in ("v1", "v2"):
        then, now = (
            rows_of((tmp_path / f"{version}.csv").read_text()),
            lab.predict(tmp_path / "photos", version=version),
        )
        assert list(now.verdict) == [row["verdict"] for row in then]
        assert list(now.score) == pytest.approx([float(row["score"]) for row in then], abs=1e-3)
        assert "empty" not in lab.explain(tmp_path / "photos" / "0.jpg", tmp_path / "why.png", version=version)
    found = gate.assess(Workspace(lab.folder), "v1")
    assert found.ruling.status == "trial" and found.unseen.right.total + found.ruling.unjudged >= 20
    assert "more abnormal samples" in lab.next()
    lab.label("22.jpg", "abnormal")
    assert lab.train() == "v3" and lab.verify() == []


def test_a_copy_of_an_older_photo_is_still_known_by_its_pixels(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("workspaces") / "0.2.0.zip", tmp_path)
    large = encode_png(np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8))
    kept = photos.keep_original(Workspace(tmp_path / "lab"), large)
    assert kept.info == examine(large, hash_every_pixel=True) != examine(large)
