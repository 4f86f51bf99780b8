import os
import ssl
from contextlib import suppress

import pytest

from labeltool.store.certificates import self_signed


def shake_hands(identity, name):
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cafile=identity.certificate)
    server.load_cert_chain(identity.certificate, identity.key)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = [client.wrap_bio(down, up, server_hostname=name), server.wrap_bio(up, down, server_side=True)]
    for end in ends * 2:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends[0].version()


def test_a_certificate_serves_its_own_names_only(tmp_path):
    identity = self_signed(tmp_path, ["bench-pc", "127.0.0.1"])
    assert shake_hands(identity, "bench-pc") == shake_hands(identity, "127.0.0.1") == "TLSv1.3"
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(identity, "another-pc")
    assert os.name == "nt" or identity.key.stat().st_mode & 0o077 == 0


def test_a_certificate_is_kept_until_it_lacks_a_name(tmp_path):
    first = self_signed(tmp_path, ["bench-pc", "localhost"]).fingerprint
    assert self_signed(tmp_path, ["localhost"]).fingerprint == first
    assert self_signed(tmp_path, ["localhost", "::1"]).fingerprint != first


@pytest.mark.parametrize("damaged", ["certificate.pem", "key.pem"])
def test_a_damaged_one_is_made_again(tmp_path, damaged):
    self_signed(tmp_path, ["localhost"])
    (tmp_path / damaged).write_bytes(b"\xff")
    assert shake_hands(self_signed(tmp_path, ["localhost"]), "localhost")
