"""A provider that answers at once, in one piece, from a process of its own."""

import asyncio
import json
import multiprocessing
import socket
from contextlib import contextmanager

from aiohttp import web

HEAD = {"id": "chat-1", "created": 1, "model": "instant"}
USAGE = {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}


@contextmanager
def instant_provider(sentences):
    """Its address. GET /last gives the latest request that offered tools."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=_serve, args=[listener, sentences], daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


def _serve(listener, sentences):
    last, served = b"", 0

    async def complete(request):
        nonlocal last, served
        body, served = await request.read(), served + 1
        last = body if b'"tools"' in body else last
        message = {"role": "assistant", "content": sentences[served * 7919 % len(sentences)]}
        if b'"stream"' not in body:
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            return web.json_response(HEAD | USAGE | {"choices": choices})
        chunks = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
            {"choices": []} | USAGE,
        ]
        events = [*(json.dumps(HEAD | chunk) for chunk in chunks), "[DONE]"]
        text = "".join(f"data: {event}\n\n" for event in events)
        return web.Response(text=text, content_type="text/event-stream")

    async def show_last(_):
        return web.Response(body=last)

    app = web.Application()
    app.add_routes([web.post("/chat/completions", complete), web.get("/last", show_last)])
    web.run_app(app, sock=listener, print=None, loop=asyncio.new_event_loop())
