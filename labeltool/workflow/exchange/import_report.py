"""What an import did, in words."""

from dataclasses import dataclass, field


@dataclass
class ImportReport:
    new_photos: int = 0
    known_photos: int = 0
    new_labels: int = 0
    problems: list[str] = field(default_factory=list)
    """What did not go in, and why."""
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        known = f" {counted(self.known_photos, 'photo')} already here." if self.known_photos else ""
        return f"Added {counted(self.new_photos, 'photo')} and {counted(self.new_labels, 'label')}.{known}"

    @property
    def apology(self) -> str:
        return f"{counted(len(self.problems), 'problem')}, as listed. Everything else went in."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
