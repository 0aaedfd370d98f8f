"""In guided mode the daemon reads the page, and the model answers from it."""

import json

import pytest

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def guided(configure):
    configure(model__tool_mode="guided")


async def test_a_question_about_an_address_is_answered_from_the_part_that_bears_on_it(
    online, site, provider
):
    url = site.serve("/", f"{'<p>Our story goes back a long way.' * 200}<p>Parking costs 4 euros.")
    provider.aside = "It costs 4 euros. I'll book it for you."
    async with online() as lucy:
        assert await lucy.send(f"What does {url} say about parking?") == ["It costs 4 euros."]
        (request,) = provider.requests
        assert "Parking costs 4 euros." in request.last and len(request.last) < 2500
        assert await lucy.send(f"Summarise {site.url('/gone')}") == [
            "The address was not read: the server answered 404 Not Found."
        ]


async def test_an_address_that_is_only_mentioned_is_not_opened(online, site, provider):
    url = site.serve("/", "Hello")
    provider.default = json.dumps({"tool": "chat"})
    async with online() as lucy:
        for text in ("My blog is {}", "Remind me at five to read {}", "Did I mention {}?"):
            await lucy.send(text.format(url))
    assert not site.requests


async def test_a_search_sends_the_users_own_words(online, site, provider):
    results = [{"url": "https://a.example/", "title": "Tides", "content": "High at noon."}]
    site.serve("/search", json.dumps({"results": results}), "application/json")
    async with online(web__search="searxng", web__api_base=site.url("/search")) as lucy:
        for text in (
            "Search the web for tides.",
            "Can you look up tides online?",
            "Please google tides",
        ):
            await lucy.send(text)
            assert "High at noon." in provider.requests[-1].last
        provider.default = json.dumps({"tool": "chat"})
        for text in ("Google just fired me.", "I often search the web for cures."):
            await lucy.send(text)
    assert site.paths == ["/search?q=tides&format=json"] * 3


async def test_with_the_web_off_it_says_so(lucy, site, provider):
    (reply,) = await lucy.send(f"What does {site.serve('/', 'Hello')} say?")
    assert "web.read" in reply and not provider.requests
