"""Pictures: what a model is sent, what it costs, and what is left afterwards."""

from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from lucy.importers.contents import UnreadableError
from lucy.importers.pictures import scaled
from tests.files.conftest import photo, upload
from tests.support.provider import Fail
from tests.support.traces import occurrences

pytestmark = pytest.mark.anyio

SMALL = photo((300, 200))


def test_the_copy_is_upright_and_small_and_says_nothing_of_its_place():
    jpeg, width, height = scaled(photo(), 500_000)
    copy = Image.open(BytesIO(jpeg))
    assert copy.size == (width, height) and width < height and 490_000 < width * height <= 500_000
    assert not copy.getexif() and b"Exif" not in jpeg


@pytest.mark.parametrize(
    ("mode", "colour", "format", "grey"),
    [("RGBA", (0, 0, 0, 0), "PNG", 255), ("I;16", 2**15, "PNG", 128), ("P", 0, "GIF", 0)],
)
def test_odd_pictures_keep_their_look(mode, colour, format, grey):
    Image.new(mode, (900, 3), colour).save(data := BytesIO(), format)
    copy = Image.open(BytesIO(scaled(data.getvalue(), 500_000)[0]))
    assert abs(copy.getpixel((450, 1))[0] - grey) < 20 and copy.height == 32


def test_an_iphones_format_is_read_upright():
    _, width, height = scaled(Path(__file__).with_name("upright.heic").read_bytes(), 500_000)
    assert (width, height) == (64, 128)


def test_a_torn_picture_is_refused():
    with pytest.raises(UnreadableError, match="damaged"):
        scaled(SMALL[:200], 500_000)


async def test_a_picture_is_seen_and_leaves_a_description_that_can_be_forgotten(
    start, provider, workspace
):
    async with start(model__vision=True) as lucy:
        await lucy.send("What is this?", files=[upload("IMG_1.jpg", SMALL)])
        await lucy.send("And its colour?")
        assert [len(turn.pictures) for turn in provider.turns] == [1, 1]
        assert (workspace / "received/000001.jpg").read_bytes() == SMALL

        provider.aside = lambda asked: "A vermilion tandem." if asked.pictures else "They talked."
        deps = (await lucy.agent()).deps
        deps.compactor.evict(deps.store.window.entries())
        assert await deps.compactor.summarise()
        assert "vermilion tandem" in provider.asides[-1].last
        assert any("IMG_1.jpg shows" in text for text in await lucy.search("tandem"))

        await lucy.call("forget", text="tandem", erase=True)
        assert occurrences(lucy.home, ["vermilion", "JFIF"]) == []


async def test_a_model_that_cannot_see_says_so(lucy, provider, workspace):
    told, answered = await lucy.send("What is this?", files=[upload("cat.jpg", SMALL)])
    assert "cannot see" in told and "model.vision" in told and answered == "OK."
    assert not provider.turns[0].pictures and "cannot see" in provider.turns[0].last
    assert (workspace / "received/000001.jpg").read_bytes() == SMALL


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(404, "No endpoints found that support image input"),
        *(
            pytest.param(one, marks=pytest.mark.slow)
            for one in (
                Fail(400, "Could not process the request."),
                Fail(400, "It was flagged by our safety system."),
                Fail(500, "this model is missing data required for image input"),
                Fail(413, "Payload refused"),
            )
        ),
    ],
)
async def test_a_refused_picture_spoils_no_turn(start, provider, refusal):
    provider.default = lambda asked: refusal if asked.pictures else "OK."
    async with start(model__vision=True) as lucy:
        told, answered = await lucy.send("Look.", files=[upload("cat.jpg", SMALL)])
        assert "would not take it" in told and answered == "OK."
        calls = len(provider.turns)
        assert await lucy.send("Never mind.") == ["OK."] and len(provider.turns) == calls + 1


@pytest.mark.slow
async def test_where_one_picture_is_allowed_the_newest_is_shown(start, provider):
    provider.default = lambda asked: Fail(400, "Too many images") if asked.pictures[1:] else "OK."
    async with start(model__vision=True) as lucy:
        for colour in ("red", "blue"):
            file = upload("a.jpg", photo((300, 200), colour))
            assert await lucy.send("Look.", files=[file]) == ["OK."]
        assert provider.turns[-1].pictures[0].getpixel((9, 9))[2] > 200


@pytest.mark.slow
async def test_a_fallback_or_background_model_that_cannot_see_is_sent_none(start, provider):
    def is_main(asked):
        return asked.sent["model"] == "stand-in"

    others = {"model__fallbacks": "openai/blind", "model__background": "openai/blind"}
    async with start(model__vision=True, **others) as lucy:
        provider.default = lambda asked: Fail(401) if is_main(asked) else "OK."
        assert await lucy.send("Look.", files=[upload("cat.jpg", SMALL)]) == ["OK."]
        assert "not shown to you" in provider.turns[-1].last
        deps = (await lucy.agent()).deps
        await deps.compactor.summarise(deps.store.window.entries())
        assert [is_main(asked) for asked in provider.asides] == [True, False]
        assert not any(asked.pictures for asked in provider.requests if not is_main(asked))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("openai/gpt-4o", {}),
        ("openai/gpt-5.4-mini", {"model__reasoning": "low"}),
        ("anthropic/claude-haiku-4-5", {}),
        ("gemini/gemini-2.5-flash", {}),
        ("ollama_chat/mine", {"model__vision": True, "model__tool_mode": "guided"}),
    ],
)
async def test_each_provider_gets_pictures_in_its_own_shape_and_within_the_window(
    using, provider, model, settings
):
    large = upload("a.jpg", photo())
    async with using(model, window=10_000, **settings) as lucy:
        for files in ([large], [large] * 6, [large]):
            assert await lucy.send("What is in it?", files=files)
        used = (await lucy.call("usage"))["usage"]
    assert provider.refusals == []
    seen = [asked for asked in provider.requests if asked.pictures]
    assert len(seen) >= 3 and all(one.width < one.height for one in seen[0].pictures)
    assert sum(row["prompt"] for row in used) >= sum(asked.picture_tokens for asked in seen)


@pytest.mark.slow
async def test_a_picture_that_could_pass_the_cap_is_not_sent(using, provider):
    async with using("openai/gpt-4o-mini", budget__tokens_per_day=20_000) as lucy:
        assert await lucy.send("Hello.") == ["OK."]
        with pytest.raises(Exception, match="daily cap"):
            await lucy.send("Look.", files=[upload("a.jpg", photo())])
    assert len(provider.requests) == 1
