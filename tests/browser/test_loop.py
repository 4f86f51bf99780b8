"""The whole loop, as a new user meets it."""

import re
import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from benchmarks import smcr_ph
from labeltool.rig.client import RigClient
from labeltool.rig.simulator import PAPER_PADS, crop_like_paper, draw_specimen
from labeltool.store import labels, photos, specimens, versions
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_png
from labeltool.workflow import demo_making
from labeltool.workflow import retrain as training
from labeltool.workflow.exchange.export import label_table
from labeltool.workflow.trust.set_rules import set_rules
from tests.browser.driving import all_saved, capture, go, press, push, retrain, settled, showing
from tests.serving import App, eventually, labeltool, rows_of
from tests.specimens import specimen_of, verdict_of, verdicts, write_tiny

KEYS = {"normal": "n", "abnormal": "a", "unreadable": "u"}


def see_both_overlays(page):
    showing(page)
    expect(page.locator(".pane[data-drawn=true] strong")).to_have_text(["Integrated Gradients", "Grad-CAM++"])


def see_the_next_verdict_carry(page, version):
    go(page, "Capture")
    capture(page)
    expect(page.locator(".states")).to_contain_text(f"model {version}", ignore_case=True)


def test_the_demo_from_capture_to_push(page, tmp_path):
    with App.serving(tmp_path / "demo", command="demo") as app:
        workspace = Workspace(tmp_path / "demo")
        page.goto(app.url)
        expect(page.get_by_text("Simulated rig and photos")).to_be_visible()
        expect(page.get_by_text("Chart colours are illustrative")).to_be_visible()

        go(page, "Capture")
        captured = photos.get(workspace, capture(page))
        expect(page.locator(".states")).to_contain_text("not yet validated")
        press(page, "u")
        all_saved(page)
        assert verdict_of(workspace, captured) == "unreadable"

        go(page, "Label")
        expect(page.get_by_text("You can stop labelling")).to_be_visible()
        expect(page.locator(".states")).to_contain_text("suggestions start once a model has passed")
        for _ in range(10):
            number = int(photos.get(workspace, showing(page)).name[-7:-4]) - 1
            press(page, KEYS[demo_making.simulated(workspace, number)[1]])
        all_saved(page)

        go(page, "Train")
        retrain(page, "v1")
        expect(page.get_by_text("we can be 90% sure that it misses at most")).to_be_visible()
        expect(page.get_by_text("You can stop: v1 passes")).to_be_visible()
        page.get_by_role("button", name="Read it again, blind").last.click()
        expect(page.get_by_role("button", name="It waits on Label")).to_be_disabled()
        expect(page.get_by_text("Test specimens whose verdict would change")).to_be_visible()

        go(page, "Review")
        while showing(page) and page.locator(".title").inner_text() != "simulated-003.jpg":
            press(page, "s")
        see_both_overlays(page)
        expect(page.locator(".concerns")).to_contain_text("Model disagrees")
        expect(page.locator(".evidence")).to_contain_text(re.compile("of the evidence is on|The map is empty"))
        expect(page.locator(".history")).to_contain_text("Simulator imported it as")
        page.keyboard.press("m")
        expect(page.locator(".pane[data-drawn=true] strong")).to_have_text(["Saliency", "Grad-CAM"])
        mistake = photos.get(workspace, showing(page))
        right = "normal" if verdict_of(workspace, mistake) == "abnormal" else "abnormal"
        press(page, "e")
        press(page, KEYS[right])
        expect(page.locator(".notice")).to_contain_text("Not saved yet. Why")
        press(page, "3")
        all_saved(page)
        said = specimen_of(workspace, mistake).label
        assert (said.verdict, said.reason, said.explanation) == (right, "Wrong key pressed", "wrong")

        go(page, "Train")
        retrain(page, "v2")
        push(page, "v2")
        see_the_next_verdict_carry(page, "v2")

        go(page, "Train")
        page.get_by_role("radio", name="Versions").click()
        expect(page.get_by_text("Manifest SHA-256")).to_be_visible()
        settled(page)
        page.get_by_text("Exact figures and terms").click()
        expect(page.get_by_text("Making the highlighted area normal")).to_be_visible()
        page.get_by_role("button", name="Roll back to Chart alone").click()
        expect(page.get_by_text("Back from v2.")).to_be_visible()
        assert RigClient(workspace.rig).status().version == "chart"

        app.kill()
        app.start()
        page.goto(f"{app.url}/review")
        page.get_by_role("radio", name="Reviewed").click()
        expect(page.locator(".history")).to_contain_text(f"reviewed it: {right}")
        assert specimen_of(workspace, mistake).label.id in versions.bundle(workspace, "v2").manifest.label_ids
        assert {row["file"]: row["label"] for row in rows_of(label_table(workspace).decode())}[mistake.name] == right


def test_the_loop_with_real_ph_strips_as_the_camera(page, tmp_path, real_photos):
    draw = smcr_ph.draws(real_photos)[0]
    camera, truth = tmp_path / "camera", {}
    camera.mkdir()
    for row in (*draw.train.itertuples(), *draw.test.itertuples()):
        truth[shutil.copy(row.file, camera).rpartition("/")[2]] = row.label
    # The model may well agree with a slip on a borderline strip.
    ph = draw.train.group.str.split("-").str[1].astype(float)
    plainly_normal = {Path(file).name for file in draw.train.file[ph.between(6.5, 7.2)]}
    labeltool("init", tmp_path / "lab", "--profile", smcr_ph.write_profile(real_photos, tmp_path / "profile"))
    workspace = Workspace(tmp_path / "lab")

    def true_key():
        return KEYS[truth[photos.get(workspace, showing(page)).name]]

    with App.serving(workspace.folder) as app:
        page.goto(f"{app.url}/rig")
        page.get_by_text("Folder of photos").click()
        page.get_by_label("Folder on this computer").fill(str(camera))
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Use this camera").click()
        expect(page.get_by_text("The rig is running")).to_be_visible()

        go(page, "Capture")
        for number in range(len(truth)):
            capture(page)
            if number % 2:
                page.locator(".deck footer kbd").get_by_text(true_key().upper(), exact=True).click()
        go(page, "Label")
        slip = None
        for _ in range(len(truth) // 2):
            photo, key = photos.get(workspace, showing(page)), true_key()
            if not slip and photo.name in plainly_normal and specimen_of(workspace, photo).split == "train":
                slip, key = photo, "a"
            press(page, key)
        expect(page.get_by_text("Every photo has a label")).to_be_visible()
        all_saved(page)
        assert verdicts(workspace) == truth | {slip.name: "abnormal"}

        go(page, "Train")
        retrain(page, "v1")
        expect(page.get_by_text("v1, on all labels that count").first).to_be_visible()
        results = training.compare(workspace, ["v1", "chart"])
        assert results["v1"].right.count > results["chart"].right.count
        expect(page.get_by_text(f"Unsure: {results['v1'].unsure}").last).to_be_visible()

        go(page, "Review")
        while showing(page) != slip.id:
            press(page, "s")
        see_both_overlays(page)
        press(page, "n")
        press(page, "o")
        page.get_by_label("Type the reason").fill("Saw an a")
        page.keyboard.press("Enter")
        eventually(lambda: verdicts(workspace) == truth)
        assert specimen_of(workspace, slip).label.reason == "Saw an a"

        go(page, "Train")
        push(page, "v1")
        see_the_next_verdict_carry(page, "v1")


def test_a_capture_from_the_scrap_bin_is_read_blind_and_counts(page, tmp_path):
    labeltool("init", tmp_path / "lab", "--profile", "cartridge")
    workspace = Workspace(tmp_path / "lab")
    workspace.set_setting("camera", "simulator")
    set_rules(workspace, blind_share=0)
    with App.serving(workspace.folder) as app:
        page.goto(app.url)
        expect(page.get_by_text("Add or capture 22 abnormal samples and 20 normal samples.")).to_be_visible()
        page.get_by_role("link", name="Capture known abnormal samples").click()
        capture(page)
        expect(page.locator(".states")).to_contain_text("read it first")
        press(page, "a")
        expect(page.locator(".notice")).to_contain_text("You said")
        page.get_by_text("Known samples").click()
        settled(page)
        capture(page)
        expect(page.locator(".states")).to_contain_text("unconfirmed")
        press(page, "a")
        go(page, "Label")
        expect(page.get_by_text("1 of 22 abnormal samples")).to_be_visible()


def test_a_folder_of_crops_becomes_a_pushed_model(page, tmp_path):
    for number in range(181):
        rng = np.random.default_rng(number)
        specimen = draw_specimen(rng, abnormal=number < 133, faults=False, pads=PAPER_PADS)
        path = tmp_path / "crops" / ("positive" if number < 133 else "Normal") / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_png(crop_like_paper(specimen, rng)))
    with App.serving(tmp_path / "lab") as app:
        page.goto(app.url)
        page.get_by_text("Pads, already cut out").click()
        page.get_by_text("Type a folder's path").click()
        page.get_by_label("Folder on this computer").fill(str(tmp_path / "crops"))
        page.keyboard.press("Enter")
        question = page.get_by_test_id("stRadio").filter(has_text="folder name positive means")
        expect(question).to_be_visible()
        expect(page.get_by_role("button", name="Make the workspace")).to_be_disabled()
        question.get_by_text("abnormal", exact=True).click()
        page.get_by_role("button", name="Make the workspace").click()
        expect(page.get_by_text("Added 181 photos and 181 labels")).to_be_visible()

        go(page, "Train")
        retrain(page, "v1")
        push(page, "v1")
        workspace = Workspace(tmp_path / "lab")
        assert RigClient(workspace.rig).status().version == "v1"
        result = training.compare(workspace, ["v1"])["v1"]
        assert result.right.count >= 0.85 * result.right.total
        go(page, "Review")
        see_both_overlays(page)


def test_an_uploaded_folder_keeps_its_labels_lists_its_bad_files_and_shows_names_as_text(page, workspace, tmp_path):
    odd_name = "abnormal/<img src=x onerror=oops()> **b**.png"
    folder = write_tiny(tmp_path / "lab", ["normal/a.png", odd_name])
    (folder / "normal" / "**broken**.png").write_text("not a photo")
    with App.serving(workspace.folder) as app:
        page.goto(f"{app.url}/photos")
        page.locator("input[type=file][webkitdirectory]").set_input_files(folder)
        expect(page.get_by_text("3 photos chosen")).to_be_visible()
        page.get_by_role("button", name="Add photos").click()
        expect(page.get_by_text("Added 2 photos and 2 labels")).to_be_visible()
        expect(page.get_by_text("lab/normal/**broken**.png: ")).to_be_visible()
    assert verdicts(workspace) == {"lab/normal/a.png": "normal", f"lab/{odd_name}": "abnormal"}
    assert all(len(labels.history(workspace, one.id)) == 1 for one in specimens.every(workspace))
