"""A posted body becomes a message from a source: information, with a stranger's rights."""

import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lucy.channels.http.responses import refusal
from lucy.errors import BacklogError
from lucy.messages import Incoming, Text, conversation_in
from lucy.service.daemon import Daemon
from lucy.service.envelope import open_envelope

MOST_PENDING = 1000
# Where senders put an id that stays the same when they deliver again.
ID_HEADERS = ("idempotency-key", "webhook-id", "x-github-delivery")


async def receive(daemon: Daemon, request: Request) -> Response:
    name = daemon.home.existing_agent(request.path_params["agent"])
    given = next(filter(None, map(request.headers.get, ID_HEADERS)), None)
    envelope = open_envelope(await request.body(), given)
    id = secrets.token_hex(8) if envelope.id is None else envelope.id
    message = Incoming(
        key=f"webhook:{id}",
        parts=(Text(envelope.text),),
        time=daemon.clock(),
        rights="webhook",
        sender=envelope.sender,
        conversation=conversation_in("webhook", envelope.sender),
        hops=envelope.hops,
    )
    try:
        async with daemon.agent(name, create=True) as agent:
            is_new = await daemon.intake.accept(
                agent, message, most_pending=MOST_PENDING, wait=False
            )
    except BacklogError as full:
        return refusal(429, f"{full} Send it again later.", headers={"Retry-After": "60"})
    return JSONResponse({"id": id, "repeated": not is_new}, 202)
