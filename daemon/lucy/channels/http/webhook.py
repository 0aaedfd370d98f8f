"""A posted body becomes an event in an inbox, with a stranger's rights."""

import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lucy.channels.http.responses import refusal
from lucy.service import intake
from lucy.service.daemon import Daemon
from lucy.service.envelope import open_envelope
from lucy.store.rows import InboxEvent

MOST_PENDING = 1000
# Where senders put an id that stays the same when they deliver again.
ID_HEADERS = ("idempotency-key", "webhook-id", "x-github-delivery")


async def receive(daemon: Daemon, request: Request) -> Response:
    name = daemon.existing(request.path_params["agent"])
    given = next(filter(None, map(request.headers.get, ID_HEADERS)), None)
    envelope = open_envelope(await request.body(), given)
    id = secrets.token_hex(8) if envelope.id is None else envelope.id
    event = InboxEvent(
        key=f"webhook:{id}",
        kind="message",
        text=envelope.text,
        time=daemon.clock(),
        source="webhook",
        hops=envelope.hops,
    )
    async with daemon.agent(name, create=True) as agent:
        inbox = agent.deps.store.inbox
        repeated = inbox.holds(event)
        if not repeated and inbox.count("pending") >= MOST_PENDING:
            intake.retry_now(daemon, agent)
            reason = f"{MOST_PENDING:,} events are waiting already. Send it again later."
            return refusal(429, reason, headers={"Retry-After": "60"})
        intake.accept(daemon, agent, event)
    return JSONResponse({"id": id, "repeated": repeated}, 202)
