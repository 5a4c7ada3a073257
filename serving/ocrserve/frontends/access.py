"""Who may call: keys and their roles, and no page of another site through a browser."""

import hmac
import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ocrserve.errors import ConfigError, ForeignOriginError, WrongKeyError, WrongRoleError
from ocrserve.frontends.keys import MASTER, KeyFile, Role, digest

# Triton takes a key in no other header. They work on every port, so that one client suits both front ends.
TRITON_HEADER = "triton-access-token"
TRITON_METADATA = f"triton-grpc-protocol-{TRITON_HEADER}"


@dataclass(frozen=True)
class Caller:
    name: str | None
    """The key's name, which outlasts a rotation. None on a server that asks for no key."""
    role: Role

    def check_role(self, needed: Role | None) -> None:
        if needed and self.role not in (needed, "admin"):
            enough = " or ".join(dict.fromkeys((needed, "admin")))
            raise WrongRoleError(f"The key of {self.name} has the role {self.role}. Use one with the role {enough}.")


@dataclass(frozen=True)
class Access:
    host: str
    key: str | None = field(default=None, repr=False)
    named: KeyFile | None = None

    def __post_init__(self) -> None:
        if self.key and not all("!" <= character <= "~" for character in self.key):
            raise ConfigError(
                "OCRSERVE_API_KEY holds a space or a character outside ASCII, which a header cannot carry. "
                "Make a key with: openssl rand -hex 32"
            )

    @property
    def needs_key(self) -> bool:
        return bool(self.key or self.named)

    def caller(self, headers: Mapping[str, str]) -> Caller | None:
        """None for a missing or wrong key. `headers` has lower-case names."""
        if not self.needs_key:
            return Caller(None, "admin")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = token if scheme.lower() == "bearer" else "", headers.get(TRITON_HEADER), headers.get(TRITON_METADATA)
        # Only digests are compared, so the time that it takes says nothing about a key.
        for sent in (digest(text.strip()) for text in offered if text):
            if self.key and hmac.compare_digest(sent, digest(self.key)):
                return Caller(MASTER, "admin")
            if self.named and (key := self.named.current().get(sent)):
                return Caller(key.name, key.role)
        return None

    def check_key(self, headers: Mapping[str, str]) -> Caller:
        if not (caller := self.caller(headers)):
            raise WrongKeyError(
                "The API key is missing or wrong. Send the header `Authorization: Bearer KEY`, "
                "with the server's OCRSERVE_API_KEY or a key from `ocrserve keys add`."
            )
        return caller

    def check_origin(self, headers: Mapping[str, str]) -> None:
        """Refuse what a browser sends for another site. Other clients send neither of these headers."""
        site, origin, host = headers.get("sec-fetch-site"), headers.get("origin"), headers.get("host", "")
        # The browser's own verdict also holds behind a proxy that rewrites Host.
        foreign = site not in ("same-origin", "none") if site else origin and origin.partition("://")[2] != host
        if foreign:
            raise ForeignOriginError("A page from another origin cannot call this server. Call it from your back end.")
        # A site that points its own name at 127.0.0.1 is of the same origin in the browser's eyes.
        if origin and not self.needs_key and is_loopback(self.host) and not is_loopback(_host_name(origin)):
            raise ForeignOriginError(
                "Without an API key, a browser must reach this server as localhost. Open that, or set OCRSERVE_API_KEY."
            )


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _host_name(origin: str) -> str:
    with suppress(ValueError):
        return urlsplit(origin).hostname or ""
    return ""
