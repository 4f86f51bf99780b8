"""A day at the bench, with the test standing in for the camera."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import count
from uuid import uuid4

from labeltool.profiles import Limits
from labeltool.records import Capture, Reading, now
from labeltool.store import readings, tickets
from labeltool.workflow import set_up
from labeltool.workflow.lab import bench, capture
from tests.specimens import tiny_png

NEXT_YEAR = date.today() + timedelta(days=365)

_seeds = count(10_000)


def read_between(workspace, low, high):
    profile = workspace.profile.model_copy(update={"read_window": Limits(low=low, high=high)})
    set_up.change_profile(workspace, replace(workspace.setup, profile=profile), "read window")


def let_pass(workspace, seconds):
    """As if every waiting cartridge had been wetted that much earlier."""
    for timer in tickets.timers(workspace):
        earlier = timer.wetted_at - timedelta(seconds=seconds)
        tickets.start_timer(workspace, timer.model_copy(update={"at": earlier, "wetted_at": earlier}))


def order(workspace, verdict="normal", **reading):
    """What the rig would keep in its outbox for whatever is in the slot."""
    slot = bench.look(workspace).slot
    ticket = bench.take_ticket(workspace, slot and slot.uid)
    said = verdict and Reading(**{"version": "v1", "verdict": verdict, "score": 0.5} | reading)
    return Capture(uid=uuid4().hex, name="shot.png", captured_at=now(), reading=said, ticket=ticket.model_dump_json())


def arrive(workspace, taken, seed=None):
    """Return its photo, unless it was a control or was not filed."""
    capture.store(workspace, taken, tiny_png(next(_seeds) if seed is None else seed))
    return readings.photo_of_capture(workspace, taken.uid) if readings.has_capture(workspace, taken.uid) else None


def shoot(workspace, name=None, verdict="normal", **reading):
    if name:
        bench.scan(workspace, name)
    return arrive(workspace, order(workspace, verdict, **reading))
