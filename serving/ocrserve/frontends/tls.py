"""The certificate files of the lightweight server."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from ocrserve.errors import ConfigError


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path
    client_ca: Path | None


def tls_from(certificate: Path | None, key: Path | None, client_ca: Path | None) -> Tls | None:
    """Try the files now: the listeners would fail later, and without naming the cause."""
    if not (certificate or key or client_ca):
        return None
    if not (certificate and key):
        raise ConfigError("TLS needs both --tls-cert and --tls-key. Give the missing one.")
    tls = Tls(certificate.expanduser(), key.expanduser(), client_ca.expanduser() if client_ca else None)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        raise ConfigError(
            f"{certificate} and {key} cannot be used ({error.strerror}). "
            "Give a PEM certificate as --tls-cert, and its own key, without a password, as --tls-key."
        ) from None
    try:
        if tls.client_ca:
            context.load_verify_locations(tls.client_ca)
    except OSError as error:
        raise ConfigError(f"--tls-client-ca {client_ca} cannot be used ({error.strerror}). Give a PEM file.") from None
    return tls
