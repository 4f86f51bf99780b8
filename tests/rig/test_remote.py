"""A rig with no workspace of its own, paired over TLS. All of it stays on loopback."""

import re
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from labeltool.errors import RigError
from labeltool.line_records import Bin
from labeltool.rig.client import RigClient
from labeltool.rig.messages import REMOTE
from labeltool.rig.pairing import Credentials, check_exposure
from labeltool.store.files import write_whole
from labeltool.workflow import local_rig, pairing
from labeltool.workflow.create import create_workspace
from labeltool.workflow.sorting import collecting, demo_line, line
from tests.rig import dyed
from tests.serving import LABELTOOL, eventually, free_port, labeltool, rows_of


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("remote"), str(free_port())
    hardware = ["--camera", "simulator:screw", "--board", "simulator"]
    command = [*LABELTOOL, "-w", folder, "rig", "--pair", "--port", port, *hardware]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            code = re.search(r"code is (\S+)", process.stderr.readline())[1]
            assert f"https://127.0.0.1:{port}" in process.stderr.readline()
            eventually(lambda: local_rig.status(SimpleNamespace(rig=folder / "rig")))
            yield SimpleNamespace(place=f"127.0.0.1:{port}", code=code, folder=folder)
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def screws(tmp_path):
    workspace = create_workspace(tmp_path / "screws", "screw")
    demo_line.set_up(workspace)
    return workspace


def test_a_paired_rig_takes_a_model_runs_the_line_and_is_examined_like_a_local_one(remote, screws, tmp_path):
    labeltool("-w", screws.folder, "pair", remote.place, "--code", remote.code)
    assert (screws.rig / REMOTE).stat().st_mode & 0o077 == 0
    RigClient(screws.rig).install(dyed.bundle(tmp_path, "v1"), trial=True)
    assert local_rig.status(screws).trial and local_rig.take_photo(screws).startswith(b"\xff\xd8")
    line.start(screws)
    with pytest.raises(RigError, match="Stop it first"):
        pairing.unpair(screws)
    eventually(lambda: collecting.collect(screws) or sum(line.counts(screws).values()) >= 2)
    line.stop(screws)
    eventually(lambda: not line.status(screws).is_moving)
    assert line.counts(screws)[Bin.GOOD] == 0 and 3.7 < line.series(screws)[0].mm.get("diameter") < 4.3
    states = {row["check"]: row["state"] for row in rows_of(labeltool("-w", screws.folder, "doctor").stdout)}
    assert states.items() >= {"rig": "ok", "camera": "ok", "board": "ok", "firmware": "ok"}.items()
    pairing.unpair(screws)
    assert local_rig.status(screws) is None


def test_a_rig_does_not_bring_another_workspaces_model_along(remote, screws, tmp_path):
    RigClient(remote.folder / "rig").install(dyed.bundle(tmp_path, "foreign"))
    pairing.pair(screws, remote.place, remote.code)
    assert local_rig.status(screws).version is None
    with pytest.raises(RigError, match="does not know"):
        RigClient(screws.rig).leave()


def test_a_damaged_pairing_can_be_undone(screws):
    write_whole(screws.rig / REMOTE, b"")
    with pytest.raises(RigError, match="Pair with it again"):
        RigClient(screws.rig)
    pairing.unpair(screws)
    assert pairing.paired_with(screws) is None


def test_a_wrong_code_or_address_pairs_nothing(remote, screws):
    token, fingerprint = remote.code.split("-")
    for place, code, reason in [
        (remote.place, f"{'0' * 32}-{fingerprint}", "token is wrong"),
        (remote.place, f"{token}-{'0' * 32}", "not the rig that gave this code"),
        (remote.place, token, "not a pairing code"),
        ("127.0.0.1", remote.code, "HOST:PORT"),
    ]:
        with pytest.raises(RigError, match=reason):
            pairing.pair(screws, place, code)
    assert pairing.paired_with(screws) is None


def test_only_the_pinned_certificate_is_trusted_and_plain_http_gets_nothing(remote, tmp_path):
    address = RigClient(remote.folder / "rig").address
    another = Credentials.make_in(tmp_path).identity.certificate.read_text()
    with pytest.raises(RigError, match="not the rig that was paired"):
        RigClient(tmp_path, address.model_copy(update={"certificate": another})).status()
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://{remote.place}/status", trust_env=False)


@pytest.mark.parametrize("lacking", ["token", "certificate.pem", "key.pem"])
def test_beyond_loopback_it_needs_both_token_and_certificate(tmp_path, lacking):
    """`check_exposure` opens no socket."""
    Credentials.make_in(tmp_path)
    check_exposure("0.0.0.0", Credentials.kept_in(tmp_path))
    (tmp_path / "identity" / lacking).unlink()
    check_exposure("127.0.0.1", Credentials.kept_in(tmp_path))
    with pytest.raises(RigError, match="Add --pair"):
        check_exposure("0.0.0.0", Credentials.kept_in(tmp_path))
