"""Finding web addresses in text, and telling whether two spellings are the same request."""

import re
from contextlib import suppress

import httpx

from lucy.toolbox.web import WebError

LONGEST = 4000
_REST = r"[^\s<>\"`“”«»，。]"
_WITH_SCHEME = re.compile(rf"https?://{_REST}+", re.IGNORECASE)
_ANY = re.compile(
    rf"{_WITH_SCHEME.pattern}|(?<![\w@./-])(?:(?:[\w-]+\.)+[^\W\d][\w-]+(?::\d+)?"
    rf"|\d+(?:\.\d+){{3}}(?::\d+)?|localhost:\d+)(?![\w@:-]\w)(?:[/?]{_REST}*)?",
    re.IGNORECASE,
)
_SURELY = re.compile(r"(?i)https?://|www\.|[^/]+(?:\.(?:com|org|net|io|gov|edu|uk)\b|:\d|/\w)")
_OPENERS = {")": "(", "]": "[", "}": "{"}


def parse(address: str) -> httpx.URL:
    """As it is requested: with a scheme, and with no fragment."""
    address = address.strip().removeprefix("<").removesuffix(">")
    has_scheme = re.match(r"[A-Za-z][\w+-]*:(?!\d)", address)
    usual = "http" if re.match(r"[^/?]*:(?!443\b)\d+(?:[/?]|$)", address) else "https"
    try:
        url = httpx.URL(address if has_scheme else f"{usual}://{address}")
        is_whole = url.host and (url.port is None or 0 < url.port < 2**16)
    except (httpx.InvalidURL, ValueError):
        raise WebError("that is not a valid address.") from None
    if url.scheme not in ("http", "https") or not is_whole or len(address) > LONGEST:
        raise WebError("only an address such as https://example.org/page can be read.")
    if url.userinfo:
        raise WebError("an address cannot hold a user name or a password.")
    return url.copy_with(fragment=None)


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def host_of(address: str) -> str | None:
    with suppress(WebError):
        return parse(address).raw_host.decode().lower().removeprefix("www.")
    return None


def identity(address: str) -> str | None:
    """Equal for spellings that differ only in scheme, "www.", fragment or a closing slash."""
    with suppress(WebError):
        url = parse(address)
        path = url.raw_path.decode().removesuffix("/")
        return f"{url.netloc.decode().lower().removeprefix('www.')}{path}"
    return None


def addresses_in(text: str, *, bare: bool = False) -> list[str]:
    """Without the punctuation around them. `bare` adds those with no scheme, and so notes.txt."""
    return [_trimmed(one) for one in _found(text, bare)]


def links_in(text: str) -> list[str]:
    """What a person surely means as an address, with or without a scheme. Each is given once."""
    return [*dict.fromkeys(filter(_SURELY.match, addresses_in(text, bare=True)))]


def stands_in(address: str, text: str) -> bool:
    """Whether the text holds the whole address, and not merely its start."""
    wanted, host = identity(address), host_of(address)
    found = {*_found(text, bare=True)}
    likely = (one for one in found if host and (host in one.lower() or "xn--" in host))
    return any(wanted in (identity(one), identity(_trimmed(one))) for one in likely)


def _found(text: str, bare: bool) -> list[str]:
    """A Markdown link can have one address as its label and another as its target."""
    return (_ANY if bare else _WITH_SCHEME).findall(text.replace("](", " "))


def _trimmed(address: str) -> str:
    address = address[: LONGEST + 1]
    while True:
        address = address.rstrip(".,;:!?'*’")
        opener = _OPENERS.get(last := address[-1:])
        if not opener or address.count(opener) >= address.count(last):
            return address
        address = address[:-1]
