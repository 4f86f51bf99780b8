import io
import zipfile

import openpyxl
from playwright.sync_api import expect

from labeltool.store.workspace import Workspace
from tests.browser.driving import settled
from tests.serving import App, rows_of
from tests.specimens import verdicts, write_tiny
from tests.workflow.test_workbooks import book_of


def download(page, button):
    settled(page)
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path().read_bytes()


def fill(page, label, path):
    page.get_by_label(label, exact=True).fill(str(path))
    page.get_by_label(label, exact=True).blur()
    settled(page)


def bring_in(page, tmp_path):
    folder = write_tiny(tmp_path / "desk", ["a.png", "b.png"])
    book_of(["Week 2"], ["File", "Label"], ["a.png", "Abnormal"], ["b.png", "<b>fine</b>"]).save(tmp_path / "t.xlsx")
    page.get_by_text("Choose files").first.click()
    expect(page.locator("input[webkitdirectory]")).to_have_count(0)
    page.locator("input[type=file]").first.set_input_files(list(folder.iterdir()))
    expect(page.get_by_text("2 photos chosen")).to_be_visible()
    with page.expect_response(lambda response: "upload_file" in response.url):
        page.locator("input[type=file]").last.set_input_files(tmp_path / "t.xlsx")
    expect(page.get_by_text("Labels from t.xlsx")).to_be_visible()
    page.get_by_role("button", name="Add photos").click()
    expect(page.get_by_text("Added 2 photos and 1 label")).to_be_visible()
    expect(page.get_by_text("row 4: '<b>fine</b>' is not a label")).to_be_visible()
    expect(page.get_by_text("only the files that arrived")).to_be_visible()


def watch(page, camera):
    page.get_by_role("tab", name="Watched folder").click()
    fill(page, "The camera's folder, on this computer", f'"{camera}"')
    page.get_by_role("button", name="Watch this folder").click()
    expect(page.get_by_text("There is no folder")).to_be_visible()
    write_tiny(camera, ["first.png"], first_seed=5)
    page.get_by_role("button", name="Watch this folder").click()
    expect(page.get_by_text("first.png")).to_be_visible()


def take_out(page, folder):
    page.get_by_role("tab", name="Export").click()
    assert len(rows_of(download(page, "Download CSV").decode())) == 63
    assert openpyxl.load_workbook(io.BytesIO(download(page, "Download Excel"))).active.max_row == 64
    assert "model.onnx" in zipfile.ZipFile(io.BytesIO(download(page, "Download the model"))).namelist()
    fill(page, "A new folder on this computer", folder)
    page.get_by_role("button", name="Save the photos").click()
    expect(page.get_by_text(f"Saved in {folder}")).to_be_visible()
    assert len(list(folder.glob("*/*"))) == 63


def test_photos_come_in_go_out_and_are_backed_up_with_the_mouse(page, trained, tmp_path):
    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/photos")
        bring_in(page, tmp_path)
        watch(page, tmp_path / "camera")
        take_out(page, tmp_path / "out")
        page.goto(f"{app.url}/backup")
        expect(page.get_by_text("No backup has been made yet")).to_be_visible()
        page.get_by_role("button", name="Back up now").click()
        expect(page.get_by_text("The last backup was made")).to_be_visible()
        page.get_by_role("button", name="Restore").click()
        expect(page.get_by_text("Restored. Checked the database, 63 photos and 1 model")).to_be_visible()
        assert verdicts(Workspace(tmp_path / "trained-restored")) == verdicts(trained)
        app.kill()
        write_tiny(tmp_path / "camera", ["while closed.png"], first_seed=6)
        app.start()
        page.goto(f"{app.url}/photos")
        page.get_by_role("tab", name="Watched folder").click()
        expect(page.get_by_text("while closed.png")).to_be_visible()
