"""Speech to text, by a model that the owner names or else by Whisper on this machine."""

from lucy.events import Publish
from lucy.model.spend import SpendCaps
from lucy.model.voice.hosted import HostedTranscriber
from lucy.model.voice.local import LocalTranscriber
from lucy.settings.schema import VoiceSettings

# `transcribe` raises a LucyError whose message can follow a colon.
Transcriber = HostedTranscriber | LocalTranscriber


def make_transcriber(settings: VoiceSettings, publish: Publish, caps: SpendCaps) -> Transcriber:
    if settings.name:
        return HostedTranscriber(settings.name, settings, caps)
    return LocalTranscriber(settings, publish)
