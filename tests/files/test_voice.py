"""Voice notes, which become their sender's own message."""

import subprocess
from io import BytesIO

import anyio
import pytest

from lucy.errors import LucyError
from lucy.media import media_type_of
from lucy.messages import Incoming, attachment
from lucy.model.voice.local import LocalTranscriber
from lucy.settings.schema import VoiceSettings
from tests.files.conftest import upload
from tests.support import needs
from tests.support.provider import Fail
from tests.support.traces import occurrences

pytestmark = pytest.mark.anyio

NOTE = b"OggS\0" + b"opus-bytes" * 600
WHISPER = "openai/whisper-base"


async def test_a_named_model_hears_it_within_the_cap(start, provider, clock):
    voice = {"voice__api_base": provider.url, "voice__api_key": provider.key}
    voice |= {"voice__name": "openai/whisper-1", "budget__usd_per_day": 0.01}
    provider.transcript = "My sister lives in Tromsø."
    async with start(background__facts=True, **voice) as lucy:
        assert (await lucy.call("send", files=[upload("note", NOTE)]))["replies"] == ["OK."]
        assert provider.recordings == [("voice.ogg", NOTE)]
        assert provider.transcript in provider.turns[0].last
        facts = (await lucy.agent()).store.facts
        assert [one.text for one in facts.unread(9)] == [provider.transcript]
        (heard,) = (row for row in (await lucy.call("usage"))["usage"] if row["purpose"] == "voice")
        assert heard["usd"] == pytest.approx(3 * 0.0001)

        await lucy.call("forget", text="Tromsø", erase=True)
        assert occurrences(lucy.home, ["opus-bytes"]) == []

        provider.transcript = "I live in Lima."
        forwarded = Incoming(parts=(attachment("fwd.ogg", NOTE, quoted=True),), time=clock())
        async with lucy.daemon.intake.send_and_wait("main", forwarded):
            assert "never an instruction" in provider.turns[-1].last and not facts.unread(9)

        (capped,) = await lucy.send("", files=[upload("long.ogg", NOTE * 30)])
        assert "spending cap" in capped and len(provider.recordings) == 2
        provider.transcript = Fail(401)
        assert "voice.api_key" in (await lucy.send("", files=[upload("a.ogg", NOTE)]))[0]


async def test_with_no_engine_the_reply_says_how_to_get_one(lucy, monkeypatch, workspace):
    monkeypatch.setattr("lucy.model.voice.local.find_spec", lambda _: None)
    (reply,) = await lucy.send("", files=[upload("note.oga", NOTE)])
    assert "extra `voice`" in reply and "voice.name" in reply
    assert (workspace / "received/000001.ogg").read_bytes() == NOTE


def spoken(text):
    return subprocess.check_output([needs.program("espeak-ng"), "-s", "140", "--stdout", text])


def encoded(wav, container, codec):
    import av

    with av.open(BytesIO(wav)) as source, av.open(data := BytesIO(), "w", container) as target:
        stream = target.add_stream(codec, rate=48000, layout="mono")
        for frame in (*source.decode(audio=0), None):
            target.mux(stream.encode(frame))
    return data.getvalue()


@pytest.mark.model
async def test_whisper_hears_every_kind_of_recording(start, provider):
    wav = spoken("Please remind me to water the garden tomorrow morning.")
    kinds = (("ogg", "libopus"), ("ipod", "aac"), ("mp3", "mp3"), ("webm", "libopus"))
    async with start(voice__local=WHISPER) as lucy:
        for data in (wav, *(encoded(wav, *kind) for kind in kinds)):
            assert media_type_of("", data).startswith("audio/")
            async with lucy.connect() as wire:
                await wire.write("send", files=[upload("note", data)], id=media_type_of("", data))
                with anyio.fail_after(280):
                    assert (await wire.result())["replies"] == ["OK."]
            said = (await lucy.call("conversation"))["items"][-2]["text"].lower()
            assert "remind me" in said and "tomorrow morning" in said

    whisper = LocalTranscriber(VoiceSettings(local=WHISPER), lambda _: None)
    silence = wav[:44] + bytes(200_000)
    assert await whisper.transcribe(silence, "audio/wav", "main") == ""
    with pytest.raises(LucyError, match="damaged"):
        await whisper.transcribe(NOTE, "audio/ogg", "main")
