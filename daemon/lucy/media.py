"""What kind of file some bytes are, what it may be called, and how large it may be."""

import base64
import mimetypes
import re
import unicodedata
from pathlib import PurePosixPath

MIB = 1 << 20
LARGEST_FILE = 20 * MIB
LARGEST_TOTAL = 30 * MIB  # of the files of one message
MOST_FILES = 20
LONGEST_NAME = 120

UNKNOWN = "application/octet-stream"
# A name and a declared type are whatever the sender likes, so pictures and sound go by their bytes.
_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb"....ftypavi[fs]",
    "image/heic": rb"\0...ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
    "audio/ogg": rb"OggS\0",
    "audio/wav": rb"RIFF....WAVE",
    "audio/flac": rb"fLaC[\0\x80]",
    "audio/mpeg": rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "audio/amr": rb"#!AMR(?:-WB)?\n",
    "audio/mp4": rb"\0...ftyp",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
    "application/pdf": rb"%PDF-",
}
# The last two containers of sound hold films as well, which have a track that says so.
_VIDEO_TRACK = {
    "audio/mp4": re.compile(rb"hdlr\0{4}(?:\0{4}|mhlr)vide"),
    "audio/webm": re.compile(rb"\x86[\x85-\x9f]V_(?:VP[89]|AV1|MPEG)"),
}
_SUFFIXES = {"image/jpeg": ".jpg", "audio/mpeg": ".mp3", "audio/mp4": ".m4a"}


def media_type_of(name: str, data: bytes) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            is_film = kind in _VIDEO_TRACK and _VIDEO_TRACK[kind].search(data)
            return kind.replace("audio", "video") if is_film else kind
    named = mimetypes.guess_type(f"file{suffix_of(name)}")[0] or UNKNOWN
    return UNKNOWN if named.startswith(("image/", "audio/")) else named


def suffix_of(name: str, media_type: str = UNKNOWN) -> str:
    """One that is safe in a path, or none."""
    if media_type in _SIGNATURES:
        return _SUFFIXES.get(media_type) or f".{media_type.partition('/')[2]}"
    suffix = PurePosixPath(name).suffix.lower()
    return suffix if re.fullmatch(r"\.[a-z0-9]{1,8}", suffix) else ""


def plain_name(name: str) -> str:
    """One short line with no folders, no square brackets and nothing invisible."""
    last = re.split(r"[/\\]", name.rstrip("/\\"))[-1].translate(str.maketrans("[]［］", "()()"))
    seen = "".join(c for c in " ".join(last.split()) if not unicodedata.category(c).startswith("C"))
    if len(seen) > LONGEST_NAME:
        seen = seen[: LONGEST_NAME - 10] + suffix_of(seen)
    return seen if seen.strip(". ") else "file"


def from_base64(text: str) -> bytes | None:
    """It may be wrapped in lines, or lack its padding."""
    bare = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        return None


def too_large(size: int) -> str | None:
    """Why a file of that size is not taken, if it is not."""
    return f"a file may have at most {LARGEST_FILE // MIB} MiB." if size > LARGEST_FILE else None
