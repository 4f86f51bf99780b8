"""Times are stored in UTC, and people think in this computer's days."""

from datetime import UTC, date, datetime, time, timedelta


def bounds(first: date, last: date) -> tuple[str, str]:
    """A stored time is in these days if it is at least the one and less than the other."""
    start, end = (datetime.combine(day, time()).astimezone(UTC) for day in (first, last + timedelta(days=1)))
    return f"{start:%Y-%m-%dT%H:%M:%S}", f"{end:%Y-%m-%dT%H:%M:%S}"


def is_today(moment: datetime) -> bool:
    return moment.astimezone().date() == date.today()


def local(moment: datetime | str) -> str:
    return f"{datetime.fromisoformat(str(moment)).astimezone():%Y-%m-%d %H:%M:%S}"
