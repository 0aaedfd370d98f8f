"""The address rule, as a pure function. Nothing here connects to anything."""

import pytest

from lucy.errors import LucyError
from lucy.settings.schema import check_settings
from lucy.toolbox.web import WebError
from lucy.toolbox.web.addresses import parse
from lucy.toolbox.web.networks import is_public, reachable

PUBLIC = "93.184.215.14"
PRIVATE = """
127.0.0.1 127.8.9.1 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1
100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1
64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 ff0e::1
"""


def test_only_public_addresses_are_public():
    assert [one for one in PRIVATE.split() if is_public(one)] == []
    assert all(map(is_public, [PUBLIC, "2606:4700::1", f"64:ff9b::{PUBLIC}", f"::ffff:{PUBLIC}"]))


def test_a_host_is_listed_by_name_or_by_address_and_only_for_its_port():
    both = ["::1", "127.0.0.1"]
    assert reachable("a.example", 443, [PUBLIC], []) == [PUBLIC]
    assert reachable("nas.local.", 80, ["10.0.0.2"], ["NAS.local:80"]) == ["10.0.0.2"]
    assert reachable("localhost", 81, both, ["127.0.0.1:81"]) == ["127.0.0.1"]
    assert reachable("localhost", 81, both, ["[0:0::1]:81"]) == ["::1"]
    for host, port, resolved in [
        ("nas.local", 81, ["10.0.0.2"]),
        ("a.nas.local", 80, ["10.0.0.2"]),
        ("a.example", 80, [PUBLIC, "10.0.0.2"]),
    ]:
        with pytest.raises(WebError, match=r"web\.allow"):
            reachable(host, port, resolved, ["nas.local:80"])


@pytest.mark.parametrize(
    "address",
    [
        *("file:///etc/hostname", "ftp://a.example/", "javascript:alert(1)", "", "http://"),
        *("http://me:pw@a.example/", "http://a.example:99999/", "http://a.example/\r\nX: y"),
        *("http://[::1", "http://a.example/\ud800", "http://xn--a.example/"),
    ],
)
def test_what_is_not_a_plain_web_address_is_refused(address):
    with pytest.raises(WebError):
        parse(address)


@pytest.mark.parametrize(
    "web", [{"allow": ["nas.local"]}, {"allow": ["http://nas:80"]}, {"search": "searxng"}]
)
def test_a_setting_that_could_not_work_is_refused_with_an_example(web):
    with pytest.raises(LucyError, match="such as"):
        check_settings({"web": web})
