"""A request in OpenAI's chat format."""

import mimetypes
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from lucy.media import from_base64, media_type_of, suffix_of
from lucy.messages import File, Part, Text, attachment, left_out
from lucy.service.history import Said

_DATA_URL = re.compile(r"data:([^;,]*)[^,]{0,300}?;base64,", re.IGNORECASE)


class Content(BaseModel):
    type: str
    text: str = ""
    image_url: Any = None
    file: Any = None
    input_audio: Any = None

    @property
    def part(self) -> Part:
        if self.type == "text":
            return Text(self.text)
        if self.type == "image_url":
            return _inline("picture", _field(self.image_url, "url"))
        if self.type == "input_audio":
            return _inline("voice", _field(self.input_audio, "data"))
        if self.type == "file":
            name = self.file.get("filename") if isinstance(self.file, dict) else None
            return _inline(str(name or "file"), _field(self.file, "file_data"))
        return left_out(self.type, "a part must be text, image_url, file or input_audio.")


def _field(holder: object, name: str) -> str:
    return str((holder.get(name) if isinstance(holder, dict) else holder) or "")


def _inline(name: str, encoded: str) -> File:
    """An address is never fetched: whoever wrote it would learn that it was, and from where."""
    head = _DATA_URL.match(encoded)
    if not (data := from_base64(encoded[head.end() if head else 0 :])):
        return left_out(name, "Lucy fetches no address or file id. Send the bytes as a data URL.")
    if not suffix_of(name):
        declared = mimetypes.guess_extension(head[1]) if head else None
        name += suffix_of("", media_type_of("", data)) or declared or ""
    return attachment(name, data)


class Message(BaseModel):
    role: Annotated[str, AfterValidator(str.lower)]
    content: str | list[Content] | None = None

    @property
    def is_instruction(self) -> bool:
        return self.role in ("system", "developer")

    @property
    def said(self) -> Said:
        if isinstance(self.content, list):
            return Said(self.role, tuple(one.part for one in self.content))
        return Said(self.role, (Text(self.content or ""),))

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(one.text for one in self.content if one.type == "text")
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    """The agent has its own persona, tools and sampling, so whatever else is sent is ignored."""

    model: str
    messages: list[Message]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = None

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)
