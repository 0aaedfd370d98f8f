"""The process that transcribes the recording on its standard input."""

import json
import os
import sys
from io import BytesIO

import av
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

RATE = 16_000
MOST_MINUTES = 30
# Left to guess, FFmpeg also reads playlists, which name other files and addresses.
_CONTAINERS = "ogg,wav,flac,mp3,aac,amr,mov,matroska"


class UnheardError(Exception):
    pass


def samples(data: bytes) -> NDArray[np.float32]:
    """A small file can hold days of silence, so decoding stops at the limit."""
    resampler = av.AudioResampler(format="flt", layout="mono", rate=RATE)
    pieces, length = [], 0
    try:
        with av.open(
            BytesIO(data), "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
        ) as recording:
            for frame in recording.decode(audio=0):
                for resampled in resampler.resample(frame):
                    pieces.append(resampled.to_ndarray()[0])
                    length += resampled.samples
                if length > MOST_MINUTES * 60 * RATE:
                    raise UnheardError(f"it is over {MOST_MINUTES} minutes long.")
    except (av.FFmpegError, IndexError, ValueError):
        pass  # what came before the damage is still worth hearing
    if not pieces:
        raise UnheardError("it is damaged, or holds no sound.")
    return np.concatenate(pieces).astype(np.float32)


def transcribe(data: bytes, folder: str, language: str) -> str:
    sound = samples(data)
    threads = min(os.cpu_count() or 1, 8)
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)
    # Given silence, or its own last words, Whisper makes up more.
    segments, _ = model.transcribe(
        sound, language=language or None, vad_filter=True, condition_on_previous_text=False
    )
    return "".join(segment.text for segment in segments)


if __name__ == "__main__":
    try:
        print(json.dumps({"text": transcribe(sys.stdin.buffer.read(), *sys.argv[1:])}))
    except UnheardError as error:
        print(json.dumps({"problem": str(error)}))
