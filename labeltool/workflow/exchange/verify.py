"""Check that a workspace is whole. It changes nothing, and is safe while people work."""

from dataclasses import dataclass

from labeltool.records import Progress, staged, unheard
from labeltool.store import checks, versions
from labeltool.store.checks import Fault
from labeltool.store.workspace import Workspace
from labeltool.workflow.exchange.import_report import counted


@dataclass(frozen=True)
class Health:
    photos: int
    models: int
    faults: list[Fault]

    @property
    def summary(self) -> str:
        found = f"Found {counted(len(self.faults), 'problem')}" if self.faults else "All is whole"
        return f"Checked the database, {counted(self.photos, 'photo')} and {counted(self.models, 'model')}. {found}."


def verify(workspace: Workspace, progress: Progress = unheard) -> Health:
    """A database that SQLite itself finds damaged is raised, since nothing that it says can then be trusted."""
    progress(0, "Checking the database")
    faults = [
        *checks.database_faults(workspace),
        *checks.label_faults(workspace),
        *checks.photo_faults(workspace, staged(progress, 0.1, 0.9)),
        *checks.version_faults(workspace, staged(progress, 0.9, 1)),
    ]
    return Health(checks.count_originals(workspace), len(versions.every(workspace)), faults)
