"""The workspace's schema. A released migration is never edited or renamed: a change is a new one."""

from labeltool.store.migrations import evidence, exchange, first, lab, line, people, scale, trust, wet_pads
from labeltool.store.schema import Schema

SCHEMA = Schema(
    "workspace",
    (
        first.photos_and_labels,
        first.models_and_the_rig,
        first.marks_and_the_queue,
        trust.audit_and_referrals,
        trust.reviews_and_gates,
        people.accounts,
        lab.specimens_lots_and_controls,
        line.parts_and_alarms,
        exchange.copies_and_watched_files,
        scale.verdicts_beside_specimens,
        scale.older_hashes_stay_comparable,
        wet_pads.measured_values,
        evidence.turns_in_the_queue,
        evidence.blind_captures,
        evidence.photos_used_as_standards,
    ),
)
