"""A transcription model called through litellm, within the daily caps."""

import wave
from contextlib import suppress
from io import BytesIO
from math import ceil
from typing import Any

import anyio

from lucy.errors import LucyError
from lucy.media import suffix_of
from lucy.model.failures import BusyError, CapError, classify, may_be_billed
from lucy.model.litellm_compat import load_litellm, model_info
from lucy.model.messages import Usage
from lucy.model.profile import Prices, is_hosted
from lucy.model.spend import Pricing, SpendCaps
from lucy.model.tokens import count
from lucy.settings.schema import VoiceSettings
from lucy.store.sqlite.ledger import Charge

TIMEOUT = 300
PAUSES = (1, 4)  # seconds, before each further try of a busy provider
# The ledger counts tokens, so a second of sound stands for this many in, and at most this many out.
HEARD, WRITTEN = 32, 8
THINNEST = 6000 // 8  # bytes a second, which is Opus at its lowest rate


class HostedTranscriber:
    def __init__(self, name: str, settings: VoiceSettings, caps: SpendCaps) -> None:
        self._name = name
        self._settings = settings
        self._caps = caps
        self._key = settings.api_key.get_secret_value() if settings.api_key else None
        self._pricing = Pricing(name, _prices(name), hosted=is_hosted(name, settings.api_base))

    async def check(self) -> None:
        """Sends it one second of silence."""
        with wave.open(silence := BytesIO(), "wb") as sound:
            sound.setparams((1, 2, 16000, 0, "NONE", ""))
            sound.writeframes(bytes(2 * 16000))
        await self.transcribe(silence.getvalue(), "audio/wav", "")

    async def transcribe(self, data: bytes, media_type: str, agent: str) -> str:
        pauses = list(PAUSES)
        while True:
            try:
                return await self._charged(data, media_type, agent)
            except CapError as capped:
                raise LucyError(
                    f"transcribing it could pass today's spending cap. {capped}"
                ) from None
            except BusyError:
                if not pauses:
                    raise LucyError(
                        f"{self._name} is not answering. Send it again later."
                    ) from None
                await anyio.sleep(pauses.pop(0))

    async def _charged(self, data: bytes, media_type: str, agent: str) -> str:
        seconds = _most_seconds(data)
        most = Usage(HEARD * seconds, WRITTEN * seconds)
        async with self._caps.reserve(agent, "voice", self._pricing, most) as reservation:
            try:
                answer = await self._call(data, media_type)
            except Exception as error:  # litellm's errors share no base class
                if not may_be_billed(error):
                    reservation.charge = Charge()
                if isinstance(failure := classify(error, self._name, self._key), BusyError):
                    raise failure from None
                raise LucyError(
                    f"it could not be transcribed. {self._name} failed ({type(error).__name__}). "
                    "Check voice.name, voice.api_base and voice.api_key."
                ) from None
            text = str(answer.text or "")
            used = Usage(_tokens_heard(answer) or most.prompt, count(text))
            reservation.charge = self._pricing.settle(most, used, used)
        return text

    async def _call(self, data: bytes, media_type: str) -> Any:
        litellm = await load_litellm()
        with anyio.fail_after(TIMEOUT):
            return await litellm.atranscription(
                model=self._name,
                file=(f"voice{suffix_of('', media_type)}", data, media_type),
                language=self._settings.language,
                api_base=self._settings.api_base,
                api_key=self._key,
                timeout=TIMEOUT,
                max_retries=0,
            )


def _prices(name: str) -> Prices:
    known = model_info(name)
    second = max(known.get(f"{way}_cost_per_second") or 0 for way in ("input", "output"))
    token = known.get("input_cost_per_audio_token") or known.get("input_cost_per_token") or 0
    heard = max(second / HEARD, token)
    return Prices(heard, heard, known.get("output_cost_per_token") or 0)


def _most_seconds(data: bytes) -> int:
    """From its size, since the length that a file states need not be true."""
    rate = THINNEST
    with suppress(wave.Error, EOFError, RuntimeError), wave.open(BytesIO(data)) as sound:
        rate = max(rate, sound.getframerate() * sound.getsampwidth() * sound.getnchannels())
    return ceil(len(data) / rate)


def _tokens_heard(answer: Any) -> int:
    """0 if the provider does not say."""
    usage = answer.usage if isinstance(answer.usage, dict) else dict(answer.usage or {})
    seconds = usage.get("seconds") or getattr(answer, "duration", None)
    tokens = (
        ceil(seconds) * HEARD if isinstance(seconds, int | float) else usage.get("input_tokens")
    )
    return tokens if isinstance(tokens, int) and 0 < tokens < 10**9 else 0
