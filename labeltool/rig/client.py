"""The app's side of the rig's HTTP interface."""

from functools import cache
from pathlib import Path

import httpx

from labeltool.errors import RigError
from labeltool.processes import is_held
from labeltool.records import Capture
from labeltool.rig.messages import ADDRESS, LOCK, Address, Frame, Order, Status
from labeltool.store.bundle import Bundle

NOT_RUNNING = "The rig is not running. Start it on the Rig page, or with `labeltool rig`."
REPLY_WAIT_S = 15
INSTALL_WAIT_S = 120


def is_running(folder: Path) -> bool:
    return is_held(folder / LOCK)


class RigClient:
    """Speaks to the rig that keeps its state in `folder`."""

    def __init__(self, folder: Path) -> None:
        # An address outlives its rig, and by then the port may be a stranger's.
        if not is_running(folder):
            raise RigError(NOT_RUNNING)
        try:
            self._address = Address.model_validate_json((folder / ADDRESS).read_bytes())
        except FileNotFoundError as error:
            raise RigError("The rig is starting. Try again in a moment.") from error

    def status(self) -> Status:
        return Status.model_validate_json(self._ask("GET", "/status").content)

    def frame(self) -> Frame:
        return Frame.model_validate_json(self._ask("GET", "/frame").content)

    def capture(self, order: Order | None = None) -> Capture:
        return Capture.model_validate_json(
            self._ask("POST", "/captures", (order or Order()).model_dump_json().encode()).content
        )

    def waiting(self) -> list[Capture]:
        return [Capture.model_validate(capture) for capture in self._ask("GET", "/captures").json()]

    def photo(self, capture: Capture) -> bytes | None:
        """None if it has been acknowledged meanwhile."""
        return self._ask("GET", f"/captures/{capture.uid}").content or None

    def acknowledge(self, capture: Capture) -> None:
        self._ask("DELETE", f"/captures/{capture.uid}")

    def install(self, bundle: Bundle) -> None:
        self._ask("PUT", f"/model/{bundle.digest}", bundle.archive(), INSTALL_WAIT_S)

    def _ask(
        self, method: str, path: str, content: bytes | None = None, wait_s: float = REPLY_WAIT_S
    ) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self._address.token}"}
        try:
            reply = _http().request(method, self._address.url + path, content=content, headers=headers, timeout=wait_s)
        except httpx.TransportError as error:
            raise RigError("The rig does not answer. Check it on the Rig page.") from error
        if reply.is_error:
            raise RigError(reply.text)
        return reply


@cache
def _http() -> httpx.Client:
    """It ignores proxy settings, which would send photos and the token off this computer."""
    return httpx.Client(trust_env=False, limits=httpx.Limits(keepalive_expiry=2))
