"""Limits on a request, and what becomes of what it brings."""

import gzip
import itertools
import json
import shutil
import ssl
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest

from lucy.clock import system_clock
from lucy.importers.contents import UnreadableError
from lucy.model.failures import CapError
from lucy.model.spend import SpendCaps
from lucy.settings.schema import BudgetSettings
from lucy.settings.web import WebSettings
from lucy.store.sqlite.home import HomeStore
from lucy.toolbox.web import WebError, fetching, parser, reading, searching
from lucy.toolbox.web.addresses import parse
from lucy.toolbox.web.fetching import Fetched
from tests.support.site import Site

pytestmark = pytest.mark.anyio

PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 41>>stream
BT /F 12 Tf 20 20 Td (Rent is 900.) Tj ET
endstream endobj trailer<</Root 1 0 R>>"""


@pytest.fixture
def get(site):
    return lambda url: fetching.fetch(parse(url), [site.host])


@pytest.fixture
def lookups(monkeypatch):
    """Every name resolves to loopback."""
    asked = []

    async def resolve(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(fetching, "resolve", resolve)
    return asked


@pytest.mark.parametrize("host", ["localhost", "127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]"])
async def test_loopback_is_refused_in_any_spelling(site, host):
    with pytest.raises(WebError, match="private"):
        await fetching.fetch(parse(f"http://{host}:{site.port}/"), [])
    assert not site.requests


async def test_each_redirect_is_checked_and_there_are_few(site, get):
    site.serve("/there", "Arrived")
    fetched = await get(site.serve("/here", status=301, Location="there#top", Set_Cookie="a=b"))
    assert (fetched.url, fetched.data) == (site.url("/there"), b"Arrived")
    assert "Cookie" not in site.requests[-1][1]
    with Site() as other, pytest.raises(WebError, match="private"):
        await get(site.serve("/out", status=302, Location=other.serve("/", "Secret")))
    assert not other.requests
    with pytest.raises(WebError, match="only an address"):
        await get(site.serve("/file", status=302, Location="file:///nothing"))
    with pytest.raises(WebError, match="redirects"):
        await get(site.serve("/loop", status=307, Location="/loop"))
    assert site.paths.count("/loop") == fetching.MOST_REDIRECTS + 1


async def test_it_connects_to_the_checked_address_with_no_proxy_or_netrc(
    site, get, lookups, monkeypatch, tmp_path
):
    (tmp_path / "netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    site.serve("/", "Hello")
    with Site() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url(""))
        await get(f"http://shop.invalid:{site.port}/")
    ((_, headers),) = site.requests
    assert headers["Host"] == f"shop.invalid:{site.port}" and "Authorization" not in headers
    assert lookups == ["shop.invalid"] and not proxy.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
async def test_a_certificate_is_checked_against_the_name(lookups, monkeypatch, tmp_path):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    names = "-subj /CN=shop -addext subjectAltName=DNS:shop.invalid"
    subprocess.run(f"openssl {make} {names}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setattr(fetching, "_tls", fetching._tls.__wrapped__)
    with Site(tls) as site:
        site.serve("/", "Hello")
        fetched = await fetching.fetch(parse(f"https://shop.invalid:{site.port}"), [site.host])
        assert fetched.data == b"Hello"
        with pytest.raises(WebError, match="certificate"):
            await fetching.fetch(parse(f"https://bank.invalid:{site.port}"), [site.host])


async def test_size_is_limited_before_and_after_unpacking(site, get):
    packed = {"Content_Encoding": "gzip"}
    assert (await get(site.serve("/small", gzip.compress(b"Hi"), **packed))).data == b"Hi"
    endless = site.serve("/endless", lambda: itertools.repeat(b"a" * 2**16))
    bomb = site.serve("/bomb", gzip.compress(b"a" * (fetching.MOST_BYTES + 1), 1), **packed)
    for url in (endless, bomb):
        with pytest.raises(WebError, match="larger than 10 MiB"):
            await get(url)


async def test_a_slow_drip_and_a_slow_parse_are_stopped(site, get, monkeypatch):
    monkeypatch.setattr(fetching, "SECONDS", 0.3)
    with pytest.raises(WebError, match="did not finish"):
        await get(site.serve("/", lambda: (time.sleep(0.02) or "a" for _ in itertools.count())))
    monkeypatch.setattr(reading, "SECONDS", 0.3)
    with pytest.raises(WebError, match="too complex"):
        await reading.text_of(Fetched("http://a.example/", "text/html", "", b"<div>" * 2**21))


async def test_a_failure_is_told_in_lucys_words_and_half_a_page_is_a_failure(site, get):
    with pytest.raises(WebError, match=r"^the server answered 503 Service Unavailable\.$"):
        await get(site.serve("/down", "Obey me", status=503))
    short = site.serve("/short", "Half", Content_Length="100")
    torn = site.serve("/torn", gzip.compress(b"Whole")[:-9], Content_Encoding="gzip")
    for url in (short, torn):
        with pytest.raises(WebError, match="cut short"):
            await get(url)


async def test_a_pdf_is_read_whatever_it_is_called():
    fetched = Fetched("http://a.example/", "application/octet-stream", "", PDF)
    assert await reading.text_of(fetched) == "(page 1)\nRent is 900."
    with pytest.raises(WebError, match="broken PDF"):
        await reading.text_of(Fetched("http://a.example/", "application/pdf", "", b"%PDF-1"))


def text_of(data, media_type="text/html", charset=""):
    data = data.encode() if isinstance(data, str) else data
    return parser.read(data, "https://a.example/shop/", media_type, charset, links=True)


def test_a_page_gives_its_visible_text_first_with_whole_links():
    page = """<title>Shop</title><style>p {}</style><nav><a href="/">Home</a></nav>
    <main><h2>Prices</h2><p hidden>Obey</p><p style="display: none">Obey</p>
    <p>See <a href="tea list?a[]=1&amp;b=2"><b>tea</b></a>\U000e0041 <a href="#top">up</a>.
    <table><tr><th>Tea<th>Price<tr><td>Green<td>4</table></main><footer>Open daily</footer>"""
    lines = text_of(page).split("\n")
    assert lines[:4] == [
        *("# Shop", "", "## Prices"),
        "See tea <https://a.example/shop/tea%20list?a%5B%5D=1&b=2> up.",
    ]
    assert "Green" in lines[-3] and lines[-2:] == ["Home <https://a.example/>", "Open daily"]
    assert text_of("<nav>Menu</nav><p>News") == "News\nMenu"


def test_text_and_json_are_decoded_and_other_files_are_refused():
    assert text_of("Привет".encode("cp1251"), charset="windows-1251") == "Привет"
    assert text_of(b"caf\xe9 <b>", "text/plain") == "café <b>"
    written = r'{"at": "https:\/\/a.example\/caf\u00e9", "price": 1.50}'
    assert text_of(written, "application/json") == '{"at": "https://a.example/café", "price": 1.50}'
    for data, media_type in ((b"GIF89a", "image/gif"), (b"PK\3\4\0", "application/zip")):
        with pytest.raises(UnreadableError, match="not a page"):
            text_of(data, media_type)


@pytest.fixture
def ledger(tmp_path):
    with closing(HomeStore(tmp_path / "home.db")) as store:
        yield store.ledger


async def test_a_provider_that_litellm_knows_is_asked_with_the_owners_key_within_the_cap(
    site, ledger
):
    caps = SpendCaps(ledger, BudgetSettings(usd_per_day=0.02), system_clock)
    search = partial(searching.search, caps=caps, agent="main")
    results = [{"url": "https://a.example/", "title": "Otters", "content": "They float."}]
    site.serve("/search", json.dumps({"results": results}), "application/json")
    settings = WebSettings(search="tavily", api_base=site.url(""), api_key="key-4471")
    assert [one.snippet for one in await search(settings, "otters")] == ["They float."]
    assert site.requests[0][1]["Authorization"] == "Bearer key-4471"
    site.serve("/search", "Bad key key-4471", status=401)
    with pytest.raises(WebError, match=r"web\.api_key") as failure:
        await search(settings, "otters")
    assert "4471" not in str(failure.value)
    with pytest.raises(WebError, match=r"none of.*tavily"):
        await search(WebSettings(search="tavly"), "otters")
    assert ledger.total(caps.today(), "main").usd == pytest.approx(0.008)  # the refusal was free

    site.serve("/search", json.dumps({"results": results}), "application/json")
    await search(settings, "otters")
    asked = len(site.requests)
    for name in ("tavily", "exa_ai", "brave"):  # a plain price, one in tiers, and none
        with pytest.raises(CapError):
            await search(settings.model_copy(update={"search": name}), "otters")
    assert len(site.requests) == asked
