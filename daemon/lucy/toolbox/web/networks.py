"""Which IP addresses may be connected to. This is judged after resolving, so no spelling helps."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from lucy.toolbox.web import WebError

_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls these global, at least in some versions. The first is Azure's host agent.
_NOT_PUBLIC = tuple(
    map(ip_network, ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2002::/16"))
)


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public(str(IPv4Address(ip.packed[-4:])))
        if ip not in _UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in one for one in _NOT_PUBLIC)


def reachable(host: str, port: int, resolved: Sequence[str], allow: Sequence[str]) -> list[str]:
    """Those of a host's addresses that may be tried. `allow` lists it by name, or by address."""
    entries = (urlsplit(f"//{entry}") for entry in allow)
    listed = {_plain(entry.hostname or "") for entry in entries if entry.port == port}
    if _plain(host) in listed or all(map(is_public, resolved)):
        return list(resolved)
    if named := [address for address in resolved if _plain(address) in listed]:
        return named
    raise WebError(
        "it leads to a private address, so it was refused. The site may well be up. "
        "The owner can list its host and port in the setting web.allow."
    )


def _plain(host: str) -> str:
    with suppress(ValueError):
        return str(ip_address(host))
    return host.lower().rstrip(".")
