"""One GET, limited in size, time and redirects, and sent only to addresses that were checked.

It uses httpx's transport and not its client, so there are no proxies, cookies or .netrc.
"""

import socket
import ssl
import zlib
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from http.client import responses

import anyio
import httpx
from anyio.to_thread import run_sync

from lucy.toolbox.web import WebError
from lucy.toolbox.web.addresses import parse, port_of
from lucy.toolbox.web.networks import reachable

MOST_BYTES = 10 * 2**20
MOST_REDIRECTS = 5
SECONDS = 30  # for all of it, however slowly the bytes drip
CONNECT_SECONDS = 8  # for each of a host's addresses
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Lucy)",
    "Accept": "text/html, application/pdf, application/json, text/*;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Fetched:
    url: str  # after any redirects
    media_type: str
    charset: str
    data: bytes


async def fetch(
    url: httpx.URL, allow: Sequence[str], headers: Mapping[str, str] | None = None
) -> Fetched:
    """`headers` may hold a key, so they do not follow a redirect."""
    try:
        with anyio.fail_after(SECONDS):
            for _ in range(MOST_REDIRECTS + 1):
                async with httpx.AsyncHTTPTransport(verify=await run_sync(_tls)) as transport:
                    response = await _get(transport, url, allow, headers or {})
                    async with aclosing(response):
                        if not response.has_redirect_location:
                            return await _read(url, response)
                url, headers = parse(str(url.join(response.headers["location"]))), None
    except TimeoutError:
        raise WebError(f"the server did not finish answering in {SECONDS} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL, zlib.error, OSError, ValueError):
        raise WebError("the server's answer was broken, or cut short.") from None
    raise WebError(f"it redirects more than {MOST_REDIRECTS} times.")


async def resolve(host: str, port: int) -> list[str]:
    try:
        found = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise WebError("its host name is not known, or this machine is offline.") from None
    return list(dict.fromkeys(address[0] for *_, address in found))


@cache
def _tls() -> ssl.SSLContext:
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()  # the system's too, where an owner adds a private authority
    return context


async def _get(
    transport: httpx.AsyncHTTPTransport,
    url: httpx.URL,
    allow: Sequence[str],
    headers: Mapping[str, str],
) -> httpx.Response:
    """The request names the IP address itself, so a second look-up cannot give another."""
    host, port = url.raw_host.decode(), port_of(url)
    problem = "the server did not accept a connection."
    for address in reachable(host, port, await resolve(host, port), allow):
        request = httpx.Request(
            "GET",
            url.copy_with(host=address),
            headers={**_HEADERS, **headers, "Host": url.netloc.decode()},
            extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
        )
        try:
            return await transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE" in str(error):
                problem = "the server's certificate is not valid for it."
            elif "SSL" in str(error):
                problem = "the server does not speak HTTPS. It may need http:// instead."
    raise WebError(problem)


async def _read(url: httpx.URL, response: httpx.Response) -> Fetched:
    if not response.is_success:
        status = response.status_code
        raise WebError(f"the server answered {status} {responses.get(status, 'to it')}.")
    coding = response.headers.get("content-encoding", "").lower()
    is_packed = coding in ("gzip", "x-gzip", "deflate")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    data = bytearray()
    async for piece in response.aiter_raw():
        data += unpacker.decompress(piece, MOST_BYTES + 1 - len(data)) if is_packed else piece
        if max(len(data), response.num_bytes_downloaded) > MOST_BYTES:
            raise WebError(f"it is larger than {MOST_BYTES // 2**20} MiB.")
    if is_packed and data and not unpacker.eof:
        raise zlib.error
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Fetched(str(url), media_type, response.charset_encoding or "", bytes(data))
