"""The `[web]` section."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from lucy.settings.values import AnyCase, Listed, Section, Words

SEARXNG = "searxng"


def _host_and_port(entry: str) -> str:
    try:
        parts = urlsplit(f"//{entry}")
        if parts.hostname and parts.port and parts.netloc == entry and not {*"@*"} & {*entry}:
            return entry
    except ValueError:
        pass
    raise ValueError('write each as a host and a port, such as "nas.local:8080" or "[::1]:80"')


class WebSettings(Section):
    read: bool = False
    allow: Annotated[tuple[Annotated[str, AfterValidator(_host_and_port)], ...], Listed] = ()
    trusted: Words = ()
    search: Annotated[str | None, AnyCase] = None
    api_base: str | None = None
    api_key: SecretStr | None = None

    @model_validator(mode="after")
    def _can_search(self) -> "WebSettings":
        if self.search == SEARXNG and not self.api_base:
            raise ValueError('SearXNG needs api_base, such as "http://localhost:8888"')
        return self
