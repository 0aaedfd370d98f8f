"""A request in OpenAI's chat format."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from lucy.messages import Part, Text, left_out
from lucy.service.history import Said


class Content(BaseModel):
    type: str
    text: str = ""
    image_url: Any = None

    @property
    def part(self) -> Part:
        if self.type == "text":
            return Text(self.text)
        return left_out(self.type, "this API takes only text.")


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
        return self.said.text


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
