import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from labeltool.cli import main
from labeltool.rig.simulator import photograph, specimen_at
from labeltool.vision.decode import encode_jpeg
from tests.serving import labeltool, rows_of
from tests.specimens import verdicts, write_tiny

DOCS = Path(__file__).parents[1] / "docs"


def cartridge(path, fault=None, **levels):
    path.write_bytes(encode_jpeg(photograph(replace(specimen_at(levels), fault=fault), np.random.default_rng(0))))
    return path


def test_predict_reads_each_pad_names_its_version_and_stores_nothing(trained, tmp_path):
    before = verdicts(trained)
    (tmp_path / "broken.jpg").write_text("not a photo")
    files = cartridge(tmp_path / "fine.jpg"), tmp_path / "broken.jpg", cartridge(tmp_path / "ox.jpg", OX="positive")
    done = labeltool("-w", trained.folder, "predict", *files, check=False)
    fine, bleached = rows_of(done.stdout)
    assert list(fine) == ["file", "verdict", "score", "SG", "pH", "OX", "CRE", "NI", "GL"]
    assert (fine["file"], fine["verdict"], fine["OX"]) == (str(files[0]), "normal", "negative")
    assert (bleached["verdict"], bleached["OX"]) == ("abnormal", "positive")
    assert float(fine["score"]) < 0.5 < float(bleached["score"])
    assert done.returncode == 1
    assert "Using v1" in done.stderr and "broken.jpg" in done.stderr
    assert verdicts(trained) == before


@pytest.mark.parametrize("version", ["chart", "1"])
def test_a_spoiled_photo_is_never_normal_and_the_message_says_what_to_fix(trained, tmp_path, version):
    causes = {"empty": "cartridge", "blur": "blur|focus", "glare": "glare", "dark": "dark", "bright": "bright"}
    files = [cartridge(tmp_path / f"{number}.jpg", fault) for number, fault in enumerate(causes)]
    done = labeltool("-w", trained.folder, "predict", "--version", version, *files)
    assert [row["verdict"] for row in rows_of(done.stdout)] == ["unsure"] * 5
    assert ("not yet validated" in done.stderr) == (version == "chart")
    for file, cause in zip(files, causes.values(), strict=True):
        assert re.search(f"{file.name}: .*({cause})", done.stderr, re.IGNORECASE)


@pytest.mark.parametrize("method", ["ig", "gradcam++"])
def test_explain_points_at_the_guilty_pad_at_the_photos_size(trained, tmp_path, method):
    photo = cartridge(tmp_path / "ox.jpg", OX="positive")
    labeltool("-w", trained.folder, "explain", photo, "--method", method, "--out", tmp_path / "map.npy")
    values = np.load(tmp_path / "map.npy")
    assert values.shape == (720, 960)
    row, column = np.unravel_index(values.argmax(), values.shape)
    red, _, blue = Image.open(photo).getpixel((column, row))
    x, y, width, height = next(pad.box for pad in trained.profile.pads if pad.name == "OX")
    assert blue > red and np.hypot(column - x - width / 2, row - y - height / 2) < 45
    assert not list(trained.cache.glob("maps/*/*"))


def test_explain_draws_an_overlay(trained, tmp_path):
    photo = cartridge(tmp_path / "ox.jpg", OX="positive")
    done = labeltool("-w", trained.folder, "explain", photo, "--method", "saliency", "--out", tmp_path / "map.png")
    assert "Saliency" in done.stderr
    assert Image.open(tmp_path / "map.png").size == (960, 720)


def test_import_lists_bad_files_never_guesses_a_folder_and_export_shows_the_result(tmp_path):
    write_tiny(tmp_path / "lab", ["normal/a.png", "positive/b.png"])
    (tmp_path / "lab" / "normal" / "bad.png").write_text("?")
    labeltool("init", "work", "--profile", "crops", cwd=tmp_path)

    def labels_after(*options):
        done = labeltool("import", "../lab", *options, cwd=tmp_path / "work", check=False)
        assert done.returncode == 1 and "lab/normal/bad.png: " in done.stderr
        labeltool("-w", "work", "export", "out.csv", cwd=tmp_path)
        return done.stderr, {row["file"]: row["label"] for row in rows_of((tmp_path / "out.csv").read_text("utf-8"))}

    message, labels = labels_after()
    assert "--folder" in message
    assert labels == {"lab/normal/a.png": "normal", "lab/positive/b.png": ""}
    assert labels_after("--folder", "Positive", "abnormal")[1]["lab/positive/b.png"] == "abnormal"


@pytest.mark.parametrize("photo_set", ["formats", "exif-orientation"])
def test_every_real_format_goes_in_at_its_upright_size(workspace, real_photos, photo_set):
    labeltool("-w", workspace.folder, "import", real_photos / photo_set / "images")
    stored = {row["name"]: (row["width"], row["height"]) for row in workspace.db.rows("SELECT * FROM photos")}
    listed = rows_of((real_photos / photo_set / "labels.csv").read_text())
    assert stored == {row["file"]: (int(row["width"]), int(row["height"])) for row in listed}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-w nowhere train", "no workspace"),
        ("init workspace --profile crops", "already a workspace"),
        ("init other --profile bolts", "no profile bolts"),
        ("-w workspace train --recipe magic", "no recipe"),
        ("-w workspace predict .", "no model yet"),
        ("-w workspace push", "no trained version"),
        ("-w workspace push --version 7", "no version v7"),
        ("-w workspace export nowhere/out.csv", "No such file"),
        ("-w workspace demo", "real workspace"),
    ],
)
def test_a_failure_is_a_plain_line_and_a_non_zero_exit(workspace, arguments, cause):
    done = labeltool(*arguments.split(), cwd=workspace.folder.parent, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('kind = "cartridge"\nname = ', "not valid TOML"),
        ('kind = "cartridge"\nname = "x"\nreference = "absent.jpg"', "absent.jpg"),
        ('kind = "cartridge"\nname = "x"\n[[pads]]\nname = "pH"\nbox = [1, 2, 0, 4]', "pads 1 box 3"),
        ('kind = "cartridge"\nname = "x"\n[[pads]]\nname = "Label"\nbox = [1, 2, 3, 4]', "column of label tables"),
    ],
)
def test_a_bad_profile_is_explained_and_makes_nothing(tmp_path, text, cause):
    (tmp_path / "profile.toml").write_text(text)
    assert cause in labeltool("init", "work", "--profile", "profile.toml", cwd=tmp_path, check=False).stderr
    assert not (tmp_path / "work").exists()


def test_results_are_utf_8_even_where_the_system_would_write_a_code_page(trained_folder, tmp_path):
    photo = shutil.copy(trained_folder.parent / "cartridges" / "000.jpg", tmp_path / "試料.jpg")
    code_page = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = labeltool("-w", trained_folder, "predict", photo, env=code_page, encoding="utf-8")
    assert rows_of(done.stdout)[0]["file"] == str(photo)


def test_every_command_and_option_is_documented():
    manual = (DOCS / "commands.md").read_text("utf-8")
    for name, command in main.commands.items():
        line = next(line for line in manual.splitlines() if line.startswith(f"| `{name}"))
        assert all(
            option.opts[0] in line for option in command.params if option.opts[0].startswith("-") and not option.hidden
        )


def test_the_manuals_example_runs(trained_folder, tmp_path):
    shutil.copytree(trained_folder.parent / "cartridges", tmp_path / "photos")
    for line in (DOCS / "commands.md").read_text("utf-8").split("```sh\n")[1].split("```")[0].splitlines():
        labeltool(*line.split()[1:], cwd=tmp_path)
    assert len(rows_of((tmp_path / "labels.csv").read_text("utf-8"))) == 60
    assert Image.open(tmp_path / "why.png").size == (960, 720)


def test_export_replaces_an_earlier_export_but_never_the_labs_own_table(workspace, tmp_path):
    own = tmp_path / "own.csv"
    own.write_text("file,label\na.png,normal\n")
    assert "left alone" in labeltool("-w", workspace.folder, "export", own, check=False).stderr
    assert own.read_text() == "file,label\na.png,normal\n"
    for _ in range(2):
        labeltool("-w", workspace.folder, "export", tmp_path / "export.csv")
