"""The labels that no model could have swayed, on specimens that no model chose."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from labeltool.records import Split, Verdict
from labeltool.store.specimens import BLIND_READING, CURRENT
from labeltool.store.workspace import Workspace

FIRST_PASS_SETTING = "first to pass"

_SHOWN_BY_THE_RIG = """NOT (split = 'test' OR blind) AND EXISTS (
    SELECT 1 FROM photos JOIN captures ON photo_id = photos.id
    WHERE specimen_id = specimens.id AND (sorted_to IS NOT NULL OR json_extract(capture, '$.reading') IS NOT NULL)
)"""
_A_STANDARD = "EXISTS (SELECT 1 FROM photos JOIN standards USING (sha256) WHERE specimen_id = specimens.id)"
"""Its colour is in the chart, so no model can be tested on it."""


@dataclass(frozen=True)
class Sampled:
    """A labelled specimen that no model chose."""

    id: int
    family: int
    grouped: bool
    """Its family is a named group, and not just copies of one picture."""
    queued: bool
    """The queue drew it. The others came with their labels, or were labelled at Capture."""
    verdict: Verdict | None
    """Of its latest blind reading, whatever anyone said later while seeing a model's. None if it has had none."""


def sampled(workspace: Workspace, split: Split, *, most: int) -> list[Sampled]:
    """From the `most` last labelled normal, and as many abnormal. The first labelled comes first."""
    latest = f"""SELECT * FROM (
        SELECT id FROM specimens WHERE split = :split AND label_verdict = '{{}}' AND {CURRENT}
        ORDER BY label_id DESC LIMIT :most
    )"""
    sql = f"""SELECT id, family, group_name IS NOT NULL, turn IS NOT NULL, (
            SELECT verdict FROM standing_labels WHERE specimen_id = specimens.id AND {BLIND_READING} ORDER BY id DESC
        ) FROM ({latest.format("normal")} UNION ALL {latest.format("abnormal")}) CROSS JOIN specimens USING (id)
        WHERE turn IS NOT 'picked' AND NOT ({_SHOWN_BY_THE_RIG}) AND NOT {_A_STANDARD} ORDER BY label_id"""
    return [
        Sampled(one, family, bool(grouped), bool(queued), verdict and Verdict(verdict))
        for one, family, grouped, queued, verdict in workspace.db.tuples(sql, {"split": split, "most": most})
    ]


def count_unlabelled(workspace: Workspace) -> int:
    """Those whose labels could count."""
    sql = f"SELECT count(*) FROM specimens WHERE label_id IS NULL AND {CURRENT} AND NOT ({_SHOWN_BY_THE_RIG})"
    return workspace.db.value(sql)


def families_of(workspace: Workspace, label_ids: Iterable[int]) -> dict[int, int]:
    """Today's family of each specimen that has one of these labels."""
    sql = """SELECT specimens.id, family FROM json_each(?) AS wanted JOIN labels ON labels.id = wanted.value
             JOIN photos ON photos.id = photo_id JOIN specimens ON specimens.id = specimen_id"""
    return dict(workspace.db.tuples(sql, [json.dumps(list(label_ids))]))


def note_standards(workspace: Workspace, hashes: Iterable[str]) -> None:
    workspace.db.run("INSERT OR IGNORE INTO standards SELECT value FROM json_each(?)", [json.dumps(list(hashes))])


def has_passed(workspace: Workspace) -> bool:
    """Whether the gate has ever passed a version."""
    return workspace.setting(FIRST_PASS_SETTING) is not None


def note_pass(workspace: Workspace, version: str) -> None:
    if not has_passed(workspace):
        workspace.set_setting(FIRST_PASS_SETTING, version)
