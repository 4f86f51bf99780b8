from labeltool.learning import versions as making
from labeltool.learning.lessons import Classroom
from labeltool.recipes import default_recipe
from labeltool.records import unheard
from labeltool.rig.classifier import Classifier
from labeltool.store import lots, versions


def test_a_version_that_learned_from_a_lot_with_its_own_chart_passes_the_rigs_check(trained, monkeypatch):
    chart = {pad.name: tuple(level.colour for level in pad.levels) for pad in trained.profile.pads}
    chart["pH"] = (*chart["pH"][1:], "#502c8c")
    monkeypatch.setattr(lots, "chart_of", lambda workspace, photo: chart)
    draft = making.train(Classroom(trained, default_recipe(trained.profile), unheard), unheard)
    versions.add(trained, draft.manifest, draft.files, draft.held_out)
    bundle = versions.bundle(trained, draft.manifest.name)
    assert len(bundle.manifest.samples) == 5
    Classifier(bundle).check_samples(bundle)
