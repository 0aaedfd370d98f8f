"""The keys of a `[[chats]]` entry for e-mail."""

import ipaddress
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from lucy.settings.chats.entry import ChatSettings, read_secret
from lucy.settings.queues import File
from lucy.settings.values import Count, Duration

ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,9}"
_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_GMAIL = "imap.gmail.com", "smtp.gmail.com"
_ICLOUD = "imap.mail.me.com", "smtp://smtp.mail.me.com"
PROVIDERS = {
    "gmail.com": _GMAIL,
    "googlemail.com": _GMAIL,
    "icloud.com": _ICLOUD,
    "me.com": _ICLOUD,
    "fastmail.com": ("imap.fastmail.com", "smtp.fastmail.com"),
    "yahoo.com": ("imap.mail.yahoo.com", "smtp.mail.yahoo.com"),
}


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    is_tls: bool  # from the first byte
    needs_starttls: bool


def mail_address(text: str) -> str:
    if not re.fullmatch(ADDRESS, text := text.strip().lower(), re.ASCII):
        raise ValueError('expected a bare address, such as "ann@example.org"')
    return text


def mail_server(text: str, protocol: str, *, has_ca: bool = False) -> MailServer:
    """Only a server on this machine is ever spoken to in the clear."""
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        is_sound = url.hostname and url.port != 0 and not (url.username or url.path.strip("/"))
    except ValueError:  # its message may quote a password
        is_sound = False
    if not is_sound or url.scheme not in ("", protocol, f"{protocol}s"):
        raise ValueError(f"write {protocol} as a host, or as {protocol}s://host:port with no login")
    is_tls = url.scheme != protocol if url.scheme else url.port not in (25, 143, 587)
    host, port = url.hostname or "", url.port or _PORTS[protocol + "s" * is_tls]
    return MailServer(host, port, is_tls, not is_tls and (has_ca or not _is_loopback(host)))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _nameserver(text: str) -> str:
    try:
        place = urlsplit(f"//{text}")
        ipaddress.ip_address(place.hostname or "")
        if place.port != 0:
            return text
    except ValueError:
        pass
    raise ValueError('expected an IP address, such as "192.168.1.1" or "[::1]:5353"')


Address = Annotated[str, AfterValidator(mail_address)]


class EmailSettings(ChatSettings):
    owners: tuple[Address, ...] = ()
    guests: tuple[Address, ...] = ()
    address: Address
    user: str | None = None
    password: SecretStr | None = None
    password_file: File | None = None
    imap: str | None = None
    smtp: str | None = None
    folder: str = "INBOX"
    ca_file: File | None = None
    poll: Duration = timedelta(minutes=1)
    max_rounds: Count = 20
    trusted_server: str | None = None
    nameserver: Annotated[str, AfterValidator(_nameserver)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.password) == bool(self.password_file):
            raise ValueError("e-mail needs either password or password_file")
        if self.address in (*self.owners, *self.guests):
            raise ValueError("Lucy needs an address of its own, and not an owner's or a guest's")
        self.server("imap")
        self.server("smtp")
        return self

    def server(self, protocol: str) -> MailServer:
        usual = PROVIDERS.get(domain := self.address.partition("@")[2], (None, None))
        named = self.imap or usual[0] if protocol == "imap" else self.smtp or usual[1]
        if not named:
            raise ValueError(f'name the servers of {domain}, as in {protocol} = "mail.{domain}"')
        return mail_server(named, protocol, has_ca=bool(self.ca_file))

    def login(self) -> tuple[str, str]:
        return self.user or self.address, read_secret(self.password, self.password_file)
