"""A certificate that a machine makes for itself, for TLS on a network with no authority to sign one."""

import ipaddress
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from labeltool.store.files import write_whole

LIFETIME = timedelta(days=825)  # The longest that Apple's systems accept.
RENEWED_BEFORE = timedelta(days=30)


@dataclass(frozen=True)
class Identity:
    """Two PEM files."""

    certificate: Path
    key: Path

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        return cls(folder / "certificate.pem", folder / "key.pem")

    @property
    def fingerprint(self) -> str:
        """SHA-256, as a browser shows it."""
        return fingerprint(self.certificate.read_text())

    def is_sound(self) -> bool:
        """Both are there and whole, and belong together."""
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except (FileNotFoundError, ssl.SSLError):
            return False
        return True


def fingerprint(pem: str) -> str:
    return x509.load_pem_x509_certificate(pem.encode()).fingerprint(hashes.SHA256()).hex()


def self_signed(folder: Path, names: Sequence[str]) -> Identity:
    """The one kept in this folder, made again only if it is damaged or ending, or lacks one of these names."""
    identity = Identity.in_folder(folder)
    wanted = [_alternative_name(name) for name in names]
    if not (identity.is_sound() and _serves(identity.certificate, wanted)):
        key = ec.generate_private_key(ec.SECP256R1())
        identity.certificate.unlink(missing_ok=True)  # So that a crash never leaves it beside another key.
        _write_key(identity.key, key)
        write_whole(identity.certificate, _certify(key, wanted).public_bytes(serialization.Encoding.PEM))
    return identity


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _serves(path: Path, wanted: list[x509.GeneralName]) -> bool:
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return set(wanted) <= set(names) and certificate.not_valid_after_utc > datetime.now(UTC) + RENEWED_BEFORE


def _write_key(path: Path, key: ec.EllipticCurvePrivateKey) -> None:
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_whole(path, pem, private=True)


def _certify(key: ec.EllipticCurvePrivateKey, names: list[x509.GeneralName]) -> x509.Certificate:
    """It is no authority, so trusting it lets its key speak for these names only."""
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "labeltool")])
    start = datetime.now(UTC) - timedelta(days=1)  # The other machine's clock may be behind.
    return (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
