import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import labeltool
from tests.specimens import add, say, write_tiny

MANUAL = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")


def test_the_manuals_examples_run(trained_folder, tmp_path, monkeypatch):
    shutil.copytree(trained_folder.parent / "cartridges", tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), names)
    table, said = names["table"].set_index("file"), names["said"]
    assert list(table.loc["007.jpg", ["label", "GL"]]) == ["abnormal", "positive"]
    assert list(said.verdict) == list(table.label[:2]) and list(said.version) == ["v1", "v1"]
    assert names["copy"].labels().equals(names["table"])
    assert all((tmp_path / name).stat().st_size for name in ("why.png", "labels.xlsx", "model.onnx"))


def test_every_call_is_in_the_manual():
    assert all(f"`lab.{name}(" in MANUAL for name in dir(labeltool.Lab) if not name.startswith("_"))


def test_a_photo_is_labelled_by_its_name_its_hash_or_its_file(tmp_path):
    lab = labeltool.create(tmp_path / "lab", "crops", person="a script")
    assert lab.labels().empty
    folder = write_tiny(tmp_path / "photos", ["positive/a.png", "b.png"])
    assert lab.add_photos(folder, folders={"Positive": "abnormal"}).new_labels == 1
    for name, verdict in (("b.png", "normal"), (lab.labels().sha256[0], "unreadable"), (folder / "b.png", "abnormal")):
        lab.label(name, verdict)
        assert list(lab.labels().loc[0, ["file", "label", "person"]]) == ["photos/b.png", verdict, "a script"]


@pytest.mark.parametrize(
    ("name", "verdict", "levels", "cause"),
    [
        ("1.png", "positive", None, "not a label"),
        ("2.png", "normal", None, "not in this workspace"),
        ("1.png", "normal", {"pH": 4}, "no pad"),
        ("1.png", "normal", None, "A reviewer"),
    ],
)
def test_a_label_that_would_not_count_is_refused(workspace, name, verdict, levels, cause):
    say(workspace, add(workspace, 1, split="train"), "abnormal", source="review")
    with pytest.raises(labeltool.LabeltoolError, match=cause):
        labeltool.open(workspace.folder).label(name, verdict, levels=levels)


def test_importing_the_package_or_its_commands_loads_nothing_heavy():
    heavy = "{'numpy', 'pandas', 'pydantic', 'cv2', 'torch', 'openpyxl'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, labeltool.cli; assert not {heavy} & set(sys.modules)"], check=True
    )
