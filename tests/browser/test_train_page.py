from playwright.sync_api import expect

from labeltool.learning import versions as making
from labeltool.learning.lessons import Classroom
from labeltool.recipes import load_recipe
from labeltool.records import unheard
from labeltool.store import versions
from tests.browser.driving import settled
from tests.serving import App

SHORT = {"size": [64, 64], "epochs": 2, "epoch_steps": 2, "folds": 2, "runs": 1}


def test_a_papers_network_is_pushed_compared_and_trained_with_an_estimate_and_a_cancel(page, trained):
    recipe = load_recipe("convnet3-4")
    short = recipe.model_copy(update={"settings": recipe.settings | SHORT})
    draft = making.train(Classroom(trained, short, unheard), unheard)
    versions.add(trained, draft.manifest, draft.files, draft.held_out)
    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/train")
        expect(page.get_by_text("How v2's training went")).to_be_visible()
        page.get_by_label("Why").fill("Four steps teach it little")
        page.keyboard.press("Enter")
        settled(page)
        page.get_by_role("button", name="Override").click()
        expect(page.get_by_text("The rig runs v2")).to_be_visible()
        page.get_by_role("radio", name="Versions").click()
        for name in ("convnet3-4", "pad-reader", "Override. Four steps teach it little"):
            expect(page.get_by_role("cell", name=name)).to_be_visible()
        page.get_by_role("radio", name="Learning curve").click()
        page.get_by_role("button", name="Draw the curve").click()
        expect(page.get_by_text("wrong verdicts went from")).to_be_visible()

        page.get_by_role("button", name="Options").click()
        page.get_by_role("combobox", name="Kind of model").click()
        page.get_by_role("option", name="ConvNet3_4").click()
        page.get_by_role("heading", name="Train").click()
        page.get_by_role("button", name="Retrain").click()
        expect(page.get_by_text("left")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("The last retrain did not finish")).to_be_visible()
    assert versions.newest(trained) == "v2"
