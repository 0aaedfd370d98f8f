"""The `[http]` section."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from lucy.settings.values import Listed, Section


def _sendable(token: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", text := token.get_secret_value().strip()):
        raise ValueError("use ASCII letters, digits and punctuation, with no spaces")
    return SecretStr(text)


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/\s*]+", origin := text.lower().rstrip("/")):
        raise ValueError('name each one in full, like "https://chat.example.org"')
    return origin


def _host_name(text: str) -> str:
    if not (name := urlsplit(text if "//" in text else f"//{text}").hostname) or "*" in name:
        raise ValueError('name each one in full, like "lucy.example.org"')
    return name


Token = Annotated[SecretStr, AfterValidator(_sendable)]


class HttpSettings(Section):
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    token: Token | None = None
    webhook_token: Token | None = None
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    allowed_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host_name)], ...], Listed] = ()
    allowed_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], Listed] = ()
