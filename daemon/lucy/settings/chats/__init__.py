"""A `[[chats]]` entry: one account on a chat service, and the people who may write to it."""

from typing import Annotated

from pydantic import BeforeValidator

from lucy.settings.chats.email import EmailSettings
from lucy.settings.chats.entry import ChatSettings
from lucy.settings.chats.matrix import MatrixSettings
from lucy.settings.chats.telegram import TelegramSettings

# Each is served by the module of that name in channels/chats/, and needs the extra of that name.
SERVICES: dict[str, type[ChatSettings]] = {
    "telegram": TelegramSettings,
    "matrix": MatrixSettings,
    "email": EmailSettings,
}


def _as_its_service(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    if (service := str(entry.get("service", "")).lower()) not in SERVICES:
        raise ValueError(f"each entry needs a service, which is one of {', '.join(SERVICES)}")
    return SERVICES[service].model_validate(entry | {"service": service})


AnyChat = Annotated[ChatSettings, BeforeValidator(_as_its_service)]
