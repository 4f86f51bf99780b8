"""Labels' measured values."""

from labeltool.store.workspace import Workspace


def pads_with_values(workspace: Workspace) -> set[str]:
    """The pads that have a value in the counting label of some current specimen."""
    return set(
        workspace.db.column(
            "SELECT DISTINCT key FROM specimens JOIN labels ON labels.id = label_id, json_each(measured) "
            "WHERE superseded_by IS NULL AND measured != '{}'"
        )
    )
