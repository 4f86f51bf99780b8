"""The app's side of the rig's HTTP interface."""

from __future__ import annotations

import ssl
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import TypeAdapter, ValidationError

from labeltool.errors import RigError
from labeltool.line_records import Manual, Part, Settings
from labeltool.processes import is_held
from labeltool.records import Capture, Record
from labeltool.rig.messages import ADDRESS, LOCK, ONE_RELEASE, REMOTE, Address, Check, Frame, Order, Parcel, Status
from labeltool.store.bundle import Bundle

if TYPE_CHECKING:
    import httpx  # Loaded with the first request, so that the app starts sooner.

NOT_RUNNING = "The rig is not running. Start it on the Rig page, or with `labeltool rig`."
CONNECT_WAIT_S = 3
REPLY_WAIT_S = 15
INSTALL_WAIT_S = 120

Reply = TypeVar("Reply")


def is_running(folder: Path) -> bool:
    """On this computer."""
    return is_held(folder / LOCK)


def is_remote(folder: Path) -> bool:
    return (folder / REMOTE).is_file()


class RigClient:
    """Speaks to the rig that keeps its state in `folder`, or to the one that is paired there."""

    def __init__(self, folder: Path, address: Address | None = None) -> None:
        self.address = address or _address_in(folder)

    def status(self) -> Status:
        return _read(Status, self._ask("GET", "/status"))

    def checks(self) -> list[Check]:
        return _read(list[Check], self._ask("GET", "/checks"))

    def frame(self) -> Frame:
        return _read(Frame, self._ask("GET", "/frame"))

    def snapshot(self, camera: int = 0) -> bytes:
        """A full photo that is neither judged nor kept."""
        return self._ask("GET", f"/cameras/{camera}").content

    def capture(self, order: Order | None = None) -> Capture:
        return _read(Capture, self._tell("/captures", order or Order()))

    def waiting(self) -> list[Capture]:
        return _read(list[Capture], self._ask("GET", "/captures"))

    def photo(self, capture: Capture) -> bytes | None:
        """None if it has been acknowledged meanwhile."""
        return self._ask("GET", f"/captures/{capture.uid}").content or None

    def acknowledge(self, capture: Capture) -> None:
        self._ask("DELETE", f"/captures/{capture.uid}")

    def install(self, bundle: Bundle, *, trial: bool = False) -> None:
        """A version on `trial` sends nothing to the good bin. Installing it again without ends the trial."""
        self._ask("PUT", f"/model/{bundle.digest}{'?trial' * trial}", bundle.archive(), INSTALL_WAIT_S)

    def remove_model(self) -> None:
        self._ask("DELETE", "/model")

    def leave(self) -> None:
        """End a rig that an app started. It stops its belts first."""
        self._ask("POST", "/leave")

    def configure(self, settings: Settings) -> None:
        self._tell("/settings", settings)

    def start_line(self) -> None:
        self._ask("POST", "/line/start")

    def stop_line(self) -> None:
        self._ask("POST", "/line/stop")

    def set_by_hand(self, manual: Manual) -> None:
        self._tell("/line/manual", manual)

    def acknowledge_alarm(self, uid: str) -> None:
        self._ask("DELETE", f"/line/alarms/{uid}")

    def parcels(self) -> list[Parcel]:
        """The oldest few."""
        return _read(list[Parcel], self._ask("GET", "/parts"))

    def view(self, part: Part, number: int) -> bytes | None:
        """None if the part has been acknowledged meanwhile."""
        return self._ask("GET", f"/parts/{part.uid}/{number}").content or None

    def acknowledge_part(self, part: Part) -> None:
        self._ask("DELETE", f"/parts/{part.uid}")

    def _tell(self, path: str, message: Record) -> httpx.Response:
        return self._ask("POST", path, message.model_dump_json().encode())

    def _ask(
        self, method: str, path: str, content: bytes | None = None, wait_s: float = REPLY_WAIT_S
    ) -> httpx.Response:
        import httpx

        address, timeout = self.address, httpx.Timeout(wait_s, connect=CONNECT_WAIT_S)
        headers = {"Authorization": f"Bearer {address.token}"}
        try:
            reply = _http(address.certificate).request(
                method, address.url + path, content=content, headers=headers, timeout=timeout
            )
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise RigError(f"{address.url} is not the rig that was paired. Pair with it again.") from error
            raise RigError("The rig does not answer. Check it on the Rig page.") from error
        if reply.is_error:
            unknown = reply.status_code in (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED)
            raise RigError(f"The rig does not know that request. {ONE_RELEASE}" if unknown else reply.text)
        return reply


def _read(kind: type[Reply], reply: httpx.Response) -> Reply:
    try:
        return TypeAdapter(kind).validate_json(reply.content)
    except ValidationError as error:
        raise RigError(f"The rig's answer is not understood. {ONE_RELEASE}") from error


def _address_in(folder: Path) -> Address:
    if not is_remote(folder):
        return local_address(folder)
    return _load_address(folder / REMOTE, "The paired rig's address cannot be read. Pair with it again.")


def local_address(folder: Path) -> Address:
    """Of the rig on this computer, even if another is paired."""
    # An address outlives its rig, and by then the port may be a stranger's.
    if not is_running(folder):
        raise RigError(NOT_RUNNING)
    return _load_address(folder / ADDRESS, "The rig is starting. Try again in a moment.")


def _load_address(path: Path, failure: str) -> Address:
    try:
        return Address.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:  # Windows refuses to open a file that is being replaced.
        raise RigError(failure) from error


@cache
def _http(certificate: str | None) -> httpx.Client:
    """It trusts that one certificate under any name, and ignores proxy settings, which would give away the token."""
    import httpx

    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.check_hostname = False
    if certificate:
        trust.load_verify_locations(cadata=certificate)
    return httpx.Client(verify=trust, trust_env=False, limits=httpx.Limits(keepalive_expiry=2))
