"""The keys of a `[[chats]]` entry for Matrix."""

import re
from typing import Annotated, ClassVar, Self

from pydantic import Field, SecretStr, model_validator

from lucy.settings.chats.entry import ChatSettings
from lucy.settings.queues import File

_USER = re.compile(r"@[^\s:]+:\S+")


class MatrixSettings(ChatSettings):
    command_sign: ClassVar[str] = "!"  # Element keeps the slash for its own commands

    homeserver: Annotated[str, Field(pattern=r"^https?://[^/\s@]+(/\S*)?$")]
    user: str
    password: SecretStr | None = None
    password_file: File | None = None
    token: SecretStr | None = None
    token_file: File | None = None
    recovery_key: SecretStr | None = None
    recovery_key_file: File | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.password, self.password_file, self.token, self.token_file))) != 1:
            raise ValueError("Matrix needs one of password, password_file, token and token_file")
        people = (self.user, *self.owners, *(id for id in self.guests if id[0] != "!"))
        if odd := next((id for id in people if not _USER.fullmatch(id)), None):
            raise ValueError(f"{odd[:80]} is no Matrix id, such as @ann:example.org")
        if not self.user or self.user in (*self.owners, *self.guests):
            raise ValueError("user must be an account of Lucy's own, not an owner's or a guest's")
        return self
