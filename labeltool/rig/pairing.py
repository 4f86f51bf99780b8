"""The token and certificate with which a rig may listen beyond its own machine, and the code that hands them over."""

import ipaddress
import re
import secrets
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labeltool.errors import RigError
from labeltool.rig.client import CONNECT_WAIT_S
from labeltool.rig.messages import Address
from labeltool.store import certificates
from labeltool.store.certificates import Identity
from labeltool.store.files import write_whole

_FOLDER = "identity"
_CODE = re.compile(r"(?P<token>[0-9a-f]{32})-(?P<fingerprint>[0-9a-f]{32})")
"""128 bits of secret, and the first 128 of the certificate's SHA-256."""


@dataclass(frozen=True)
class Credentials:
    token: str
    identity: Identity

    @classmethod
    def kept_in(cls, folder: Path) -> Self | None:
        """None unless both the token and the certificate are there and whole."""
        kept, identity = folder / _FOLDER / "token", Identity.in_folder(folder / _FOLDER)
        token = kept.read_text("ascii", "replace").strip() if kept.is_file() else ""
        return cls(token, identity) if token and identity.is_sound() else None

    @classmethod
    def make_in(cls, folder: Path) -> Self:
        """With a new token, so that any earlier code stops working."""
        identity, token = certificates.self_signed(folder / _FOLDER, ["labeltool-rig"]), secrets.token_hex(16)
        write_whole(folder / _FOLDER / "token", token.encode(), private=True)
        return cls(token, identity)

    @property
    def code(self) -> str:
        return f"{self.token}-{self.identity.fingerprint[:32]}"


def check_exposure(host: str, credentials: Credentials | None) -> None:
    try:
        loopback = ipaddress.IPv4Address(host).is_loopback
    except ValueError as error:
        raise RigError(f"{host} is not an IPv4 address. Give one of this machine's own.") from error
    if not loopback and credentials is None:
        raise RigError(f"The rig will not listen at {host} without a token and a certificate. Add --pair to make them.")


def address_for(place: str, code: str) -> Address:
    """Fetch the certificate of the rig at HOST:PORT, and accept it only if the code names it. No secret is sent."""
    if not (given := _CODE.fullmatch("".join(code.lower().split()))):
        raise RigError("That is not a pairing code. Copy all that `labeltool rig --pair` printed as the code.")
    host, port = _host_and_port(place)
    try:
        certificate = ssl.get_server_certificate((host, port), timeout=CONNECT_WAIT_S)
    except (OSError, UnicodeError) as error:
        raise RigError(f"No rig answers over TLS at {place}. Start it there with --pair, --host and --port.") from error
    if not certificates.fingerprint(certificate).startswith(given["fingerprint"]):
        raise RigError(f"The machine at {place} is not the rig that gave this code. Check the address and the code.")
    return Address(url=f"https://{host}:{port}", token=given["token"], certificate=certificate)


def _host_and_port(place: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:https://)?([\w.-]+):([0-9]{1,5})/?", place.strip())
    if not found or not 0 < int(found[2]) < 2**16:
        raise RigError("Give the rig's address as HOST:PORT, such as rig-1:8600.")
    return found[1], int(found[2])
