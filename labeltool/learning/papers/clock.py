"""Progress through a known number of training steps, with an estimate of the time left."""

from time import monotonic

from labeltool.records import Progress


class Clock:
    def __init__(self, steps: int, progress: Progress) -> None:
        self._steps, self._progress = steps, progress
        self._done, self._first_ended = 0, 0.0

    def step(self, doing: str) -> None:
        self._done += 1
        if self._done == 1:  # The first step also sets up the device, and would inflate the estimate.
            self._first_ended = monotonic()
        self.report(doing)

    def report(self, doing: str) -> None:
        if self._done > 1:
            pace = (monotonic() - self._first_ended) / (self._done - 1)
            doing = f"{doing}, {time_left(pace * (self._steps - self._done))}"
        self._progress(self._done / self._steps, doing)


def time_left(seconds: float) -> str:
    if seconds < 60:
        return "under a minute left"
    return f"about {seconds / 60:.0f} min left" if seconds < 90 * 60 else f"about {seconds / 3600:.1f} hours left"
