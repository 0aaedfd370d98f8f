"""Telegram, through the Bot API and long polling."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from anyio.to_thread import run_sync

from lucy.channels.chats.telegram.api import BotApi
from lucy.channels.chats.telegram.bot import TelegramChat
from lucy.channels.chats.telegram.updates import User
from lucy.errors import LucyError
from lucy.settings.chats.entry import read_secret
from lucy.settings.chats.telegram import TelegramSettings


@asynccontextmanager
async def connect(
    settings: TelegramSettings, folder: Path, *, visiting: bool = False
) -> AsyncIterator[TelegramChat]:
    token = read_secret(settings.token, settings.token_file).strip()
    async with await run_sync(httpx.AsyncClient) as client:  # it reads every certificate
        api = BotApi(client, settings.api_base, token)
        me = User.model_validate(await api.call("getMe"))
        if visiting and await _has_webhook(api):
            raise LucyError(
                "The bot has a webhook, so another program gets its messages. "
                "Make a bot for Lucy alone."
            )
        yield TelegramChat(api, me)


async def _has_webhook(api: BotApi) -> bool:
    try:
        found = await api.call("getWebhookInfo")
    except LucyError:
        return False
    return isinstance(found, dict) and bool(found.get("url"))
