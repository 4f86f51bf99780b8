"""What serving the lab's network needs: accounts, and a certificate."""

import socket
import ssl

import psutil

from labeltool.errors import LabeltoolError
from labeltool.store import accounts
from labeltool.store.certificates import Identity, self_signed
from labeltool.store.workspace import Workspace

EVERY_ADDRESS = ("0.0.0.0", "::")


def identity_for(workspace: Workspace, host: str, given: Identity | None) -> Identity:
    """The lab's own certificate, once checked, or else a self-signed one that is kept in the workspace."""
    if not accounts.are_on(workspace):
        raise LabeltoolError(
            "Serving the lab's network needs accounts. "
            "Turn them on from the People page, or with `labeltool recover-admin NAME`."
        )
    identity = given or self_signed(workspace.folder / "certificate", names_of(host))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(identity.certificate, identity.key, password="")
    except ssl.SSLError as error:
        raise LabeltoolError(
            f"{identity.certificate} and {identity.key} are not a certificate and its key. "
            "Give both as PEM files, the key with no password."
        ) from error
    return identity


def names_of(host: str) -> list[str]:
    """What people may type to reach the app, the likeliest first."""
    if host not in EVERY_ADDRESS:
        return [host, socket.gethostname()]
    links = [link for interface in psutil.net_if_addrs().values() for link in interface]
    return [socket.gethostname(), "localhost", *(link.address for link in links if link.family == socket.AF_INET)]
