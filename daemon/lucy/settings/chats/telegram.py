"""The keys of a `[[chats]]` entry for Telegram."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from lucy.settings.chats.entry import ChatSettings
from lucy.settings.queues import File


class TelegramSettings(ChatSettings):
    token: SecretStr | None = None
    token_file: File | None = None
    api_base: Annotated[str, Field(pattern=r"^https?://[^/\s]")] = "https://api.telegram.org"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.token or self.token_file):
            raise ValueError("Telegram needs a token or a token_file")
        if not all(id.removeprefix("-").isdecimal() for id in (*self.owners, *self.guests)):
            raise ValueError("Telegram's ids are numbers, not usernames; `lucy pair` needs neither")
        return self
