from concurrent.futures import ThreadPoolExecutor

from labeltool.store import labels, photos, versions
from labeltool.workflow import local_rig
from labeltool.workflow.exchange import verify
from labeltool.workflow.lab import capture
from tests.browser.driving import all_saved, press
from tests.serving import App, eventually, labeltool
from tests.specimens import add, write_tiny

BROWSERS, KEYS = 5, 12


def test_five_browsers_label_while_an_import_a_retrain_and_the_rig_run(browser, page, trained, tmp_path):
    for seed in range(100):
        add(trained, seed)
    more = write_tiny(tmp_path / "more", [f"unreadable/{number}.png" for number in range(300)], first_seed=100)
    trained.set_setting(local_rig.CAMERA_SETTING, "simulator")
    pages, typed = [page, *(browser.new_page() for _ in range(BROWSERS - 1))], []
    with App.serving(trained.folder) as app, ThreadPoolExecutor() as pool:
        for one in pages:
            one.set_default_timeout(120_000)
            one.goto(f"{app.url}/label")
        eventually(lambda: local_rig.status(trained))
        others = [
            pool.submit(labeltool, "-w", trained.folder, "import", more),
            pool.submit(labeltool, "-w", trained.folder, "train"),
            pool.submit(lambda: [capture.capture(trained) for _ in range(10)]),
        ]
        for turn in range(KEYS * BROWSERS):
            verdict = ("abnormal", "unreadable")[turn % 2]
            typed.append((press(pages[turn % BROWSERS], verdict[0]), verdict))
        for one in pages:
            all_saved(one)
        for other in others:
            other.result()
        assert "locked" not in app.log.read_text()
    for one in pages[1:]:
        one.close()
    rows = labels.history(trained, *(photo.specimen_id for photo in photos.every(trained)))
    assert sorted((row.photo_id, row.verdict) for row in rows if row.source == "label") == sorted(typed)
    assert len(dict(typed)) == len(typed)
    assert versions.newest(trained) == "v2" and not verify.verify(trained).faults
