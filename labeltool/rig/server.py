"""Run the rig: open its hardware and answer the app, on loopback or, once it has credentials, over TLS."""

import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from labeltool.errors import RigError
from labeltool.processes import LOCK_WAIT_S, parent_watch
from labeltool.rig.hardware import open_hardware
from labeltool.rig.messages import ADDRESS, LOCK, LOOPBACK, Address
from labeltool.rig.pairing import Credentials, check_exposure
from labeltool.rig.routes import make_app
from labeltool.rig.station import Station
from labeltool.store.files import write_whole


@contextmanager
def open_station(folder: Path, cameras: Sequence[str], board: str | None) -> Iterator[Station]:
    """The one rig that keeps its state in `folder`."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK, timeout=LOCK_WAIT_S))
        except Timeout as error:
            raise RigError("This workspace's rig is already running. Stop that one first.") from error
        (folder / ADDRESS).unlink(missing_ok=True)
        station = Station(folder, stack.enter_context(open_hardware(cameras, board)))
        if board:
            stopped = threading.Event()
            threading.Thread(target=station.follow_trigger, args=[stopped], name="trigger", daemon=True).start()
            stack.callback(stopped.set)
        yield station


def serve(station: Station, host: str, port: int, *, parent: int | None, announce: Callable[[str], None]) -> None:
    """Port 0 takes any free one. With a `parent`, it ends when that process does, or asks it to."""
    credentials = Credentials.kept_in(station.folder)
    check_exposure(host, credentials)
    with _listen(host, port) as listener:
        address = _address(host, listener.getsockname()[1], credentials)
        server = _server(station, address.token, credentials, parent)
        # uvicorn raises the signal again when it is done, which would end the process before the belts are stopped.
        signal.signal(signal.SIGTERM, server.handle_exit)
        write_whole(station.folder / ADDRESS, address.model_dump_json().encode(), durable=False, private=True)
        announce(address.url.replace(LOOPBACK, host))
        server.run([listener])


def _server(station: Station, token: str, credentials: Credentials | None, parent: int | None) -> uvicorn.Server:
    parent_has_gone = parent_watch(parent)

    def leave() -> None:
        server.should_exit = True

    async def check_on_parent() -> None:
        if parent_has_gone():
            leave()

    config = uvicorn.Config(
        make_app(station, token, tls=bool(credentials), leave=leave if parent else None),
        log_level="warning",
        lifespan="off",
        callback_notify=check_on_parent,
        timeout_notify=0,
        timeout_graceful_shutdown=2,
        ssl_certfile=credentials.identity.certificate if credentials else None,
        ssl_keyfile=credentials.identity.key if credentials else None,
    )
    server = uvicorn.Server(config)
    return server


def _address(host: str, port: int, credentials: Credentials | None) -> Address:
    """For an app on this same machine."""
    place = f"{LOOPBACK if host == '0.0.0.0' else host}:{port}"
    if credentials is None:
        return Address(url=f"http://{place}", token=secrets.token_urlsafe())
    certificate = credentials.identity.certificate.read_text()
    return Address(url=f"https://{place}", token=credentials.token, certificate=certificate)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise RigError(
            f"The rig cannot listen at {host} on port {port}. The port may be in use, or the address another machine's."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it every reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
