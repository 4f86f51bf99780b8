"""All that is known of a version, in plain sentences."""

from collections.abc import Iterator
from statistics import mean

from labeltool.records import Progress, unheard
from labeltool.stats.agreement import Agreement, Share
from labeltool.store import days, map_checks, pushes, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, retrain
from labeltool.workflow.trust import checks, gate, review

Card = dict[str, list[str]]
"""Lines by heading."""
IN_PLAIN_WORDS = ("Training", "The gate", "Pushes")


def model_card(workspace: Workspace, version: str, progress: Progress = unheard) -> Card:
    found = gate.assess(workspace, version, progress)
    review.bring_up_to_date(workspace, version, progress)
    background.wait_for(workspace, background.once(workspace, "audit", version=version), progress)
    history = [
        f"{days.local(one.created_at)}, by {one.person} ({one.way}). {one.gate}"
        + f" Reason: {one.reason}" * bool(one.reason)
        for one in pushes.every(workspace)
        if one.version == version
    ]
    return {
        "Training": list(_training(workspace, version)),
        "The gate": [found.summary],
        "On all labels that count (the test set, and grouped cross-validation)": _figures(found.unseen),
        "On today's test set": _figures(found.tested),
        "Explanations": list(_explanations(workspace, version)),
        "Shortcuts and leaks": list(_checks(workspace, version, progress)),
        "Pushes": history or ["It has never been on the rig."],
    }


def as_text(version: str, card: Card) -> str:
    sections = ("\n".join([heading, *(f"- {line}" for line in lines)]) for heading, lines in card.items())
    return "\n\n".join([f"Model card: {version}", *sections]) + "\n"


def _training(workspace: Workspace, version: str) -> Iterator[str]:
    bundle = versions.bundle(workspace, version)
    manifest, (low, high) = bundle.manifest, bundle.manifest.unsure_between
    yield f"{manifest.recipe.title}, for {manifest.profile.name}, trained {days.local(manifest.created_at)}."
    yield retrain.account_of(workspace, version)
    aim = f", set for a miss rate of at most {manifest.miss_rate:.0%}" if manifest.miss_rate else ""
    yield f"It is unsure of scores from {100 * low:.3g}% to {high:.0%}{aim}."
    if manifest.profile.kind == "cartridge":
        yield "Its abnormal is an abnormal screen (presumptive)."
    yield f"Seed {manifest.seed}. Manifest SHA-256 {bundle.digest}."


def _figures(result: Agreement) -> list[str]:
    area = [f"ROC area: {result.roc.area:.3f}."] if result.roc else []
    return [*(f"{name}: {share.with_interval}." for name, share in result.errors.items()), *area]


def _explanations(workspace: Workspace, version: str) -> Iterator[str]:
    audited, marks = map_checks.of(workspace, version), map_checks.marks(workspace, version)
    drawn = [one for one in audited if not one.empty]
    yield f"Grad-CAM++ was checked on {len(audited)} photos not called normal: {len(audited) - len(drawn)} empty."
    if drawn:
        yield f"Off target: {Share(sum(one.off_target for one in drawn), len(drawn)).with_interval}."
        yield (
            f"Making the highlighted area normal lowered the score more than a random area did on "
            f"{Share(sum(one.fall > one.random_fall for one in drawn), len(drawn))}: by "
            f"{mean(one.fall for one in drawn):.1f} on average, against {mean(one.random_fall for one in drawn):.1f} "
            "(in log-odds)."
        )
    yield f"Reviewers marked {marks.count('right')} right and {marks.count('wrong')} wrong."


def _checks(workspace: Workspace, version: str, progress: Progress) -> Iterator[str]:
    found = checks.of_version(workspace, version, progress)
    yield from checks.cautions(workspace, version)
    if found.unchecked:
        yield found.unchecked
    if found.shortcut and not found.shortcut.area:
        yield f"The background alone does not give the label away (ROC area {found.shortcut.auroc:.2f})."
    if not checks.open_leaks(workspace, found):
        yield "No test photo is a near-duplicate of a training photo."
