import httpx
import pytest

from tests.support.needs import free_port


@pytest.fixture
def token():
    return "owner-secret-8812"


@pytest.fixture
def url(configure, token):
    """Switches HTTP on, for a daemon that starts afterwards."""
    port = free_port()
    configure(http__port=port, http__token=token)
    return f"http://127.0.0.1:{port}"


@pytest.fixture
async def http(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(
        base_url=url, headers=headers, timeout=60, trust_env=False
    ) as http:
        yield http


@pytest.fixture
async def lucy(url, start):
    async with start() as lucy:
        yield lucy


@pytest.fixture
def said():
    async def said(lucy, **params):
        items = (await lucy.call("conversation", **params))["items"]
        return [item["text"] for item in items if item["kind"] == "message"]

    return said
