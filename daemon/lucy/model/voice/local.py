"""Whisper on this machine. Each recording gets a process of its own, so none idles in memory."""

import hashlib
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import anyio
import platformdirs

from lucy.errors import LucyError
from lucy.events import Progress, Publish
from lucy.logs import log
from lucy.settings.schema import VoiceSettings

LONGEST_RUN = 3600  # seconds, for a download or a transcription


class LocalTranscriber:
    def __init__(self, settings: VoiceSettings, publish: Publish) -> None:
        self._settings = settings
        self._publish = publish
        self._running = anyio.Lock()

    async def transcribe(self, data: bytes, media_type: str, agent: str) -> str:
        if not is_installed():
            raise LucyError(
                "listening to voice notes is not switched on. Install Lucy with the extra `voice`, "
                "or name a transcription model in voice.name."
            )
        name = self._settings.local
        folder = place_of(name)
        async with self._running:
            if not folder.is_dir():
                label = f"Fetching {name} (once)"
                failure = (
                    "the speech model could not be fetched. Check the network and voice.local."
                )
                await self._run(label, failure, "fetch", name, str(folder))
            language = self._settings.language or ""
            failure = "it could not be transcribed. Check voice.local and voice.language."
            return await self._run(
                "Transcribing", failure, "listen", str(folder), language, data=data
            )

    async def _run(
        self, label: str, failure: str, module: str, *words: str, data: bytes = b""
    ) -> str:
        command = [sys.executable, "-P", str(Path(__file__).with_name(f"{module}.py")), *words]
        environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        self._publish(Progress(label))
        try:
            with anyio.move_on_after(LONGEST_RUN):
                # Its own session keeps a terminal's Ctrl-C away.
                done = await anyio.run_process(
                    command,
                    input=data or None,
                    env=environment,
                    check=False,
                    start_new_session=True,
                )
                if done.returncode == 0:
                    answer = json.loads(done.stdout.splitlines()[-1])
                    if "problem" in answer:
                        raise LucyError(answer["problem"])
                    return str(answer["text"])
        finally:
            self._publish(Progress(label, finished=True))
        log.warning("voice.failed", step=module)
        raise LucyError(failure)


def is_installed() -> bool:
    return find_spec("faster_whisper") is not None


def place_of(name: str) -> Path:
    """A folder that is in CTranslate2's format already is used where it is."""
    if ((own := Path(name).expanduser()) / "model.bin").is_file():
        return own
    digest = hashlib.sha256(name.encode()).hexdigest()[:12]
    return platformdirs.user_cache_path("lucy") / f"{Path(name).name}-{digest}"
