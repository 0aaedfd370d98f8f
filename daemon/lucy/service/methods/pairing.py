"""Letting people into the chats, and shutting them out."""

from datetime import timedelta
from typing import Annotated

import anyio
from pydantic import Field

from lucy.errors import InvalidInputError
from lucy.home import guest_agent_names
from lucy.model.messages import Json
from lucy.service.chats.people import Role
from lucy.service.chats.status import UNTRIED
from lucy.service.methods.table import Call, Label, method

CONNECTING = 20  # seconds


@method("pair.code")
async def make_code(
    call: Call,
    role: Role = "owner",
    chat: Label | None = None,
    minutes: Annotated[int, Field(ge=1, le=1440)] = 10,
) -> Json:
    chats = call.daemon.chats
    if not chats:
        raise InvalidInputError("There is no chat to pair with. Add [[chats]] to config.toml.")
    if chat and chat not in chats:
        raise InvalidInputError(f"No chat is called {chat}. There is {', '.join(chats)}.")
    statuses = [status for name, status in chats.items() if chat in (None, name)]
    with anyio.move_on_after(CONNECTING):  # a code that is sent before then may count as old
        while any(status.problem == UNTRIED for status in statuses):
            await anyio.sleep(0.05)
    code, expires = await call.daemon.people.invite(role, chat, timedelta(minutes=minutes))
    good_in = [status.describe() for status in statuses]
    return {"code": code, "role": role, "expires": expires, "chats": good_in}


@method("pair.list")
async def list_people(call: Call) -> Json:
    def agent_of(one: Json) -> str | None:
        if one["role"] == "owner":
            return None
        guests = (f"{one['chat']}-{kind}{one['id']}" for kind in ("group-", ""))
        names = (name for guest in guests for name in reversed(guest_agent_names(guest)))
        return next(filter(call.daemon.home.has_agent, names), None)

    return {"people": [one | {"agent": agent_of(one)} for one in call.daemon.people.everyone()]}


@method("pair.revoke")
async def revoke(call: Call, id: Label, chat: Label | None = None) -> Json:
    return {"revoked": [one.model_dump() for one in await call.daemon.people.revoke(id, chat)]}
