"""A strict stand-in for the providers of models, over real HTTP on loopback.

    provider.script("Hello.", call("send_message", message="Hi."), Fail(500), Reply(hang=True))
    provider.default = lambda request: f"You said: {request.last}"

Turns and heartbeats take their answers from the script, then from `default`. Requests that offer
no tools (summaries, probes) take theirs from `aside`. An answer is a string, a Call, a list of
Calls, a Reply, a Fail, or a function from the Request to one of those.

It is an OpenAI-compatible server at `url`, and speaks the other providers' formats at `base(name)`.
"""

import itertools
import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email import message_from_bytes
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import strict
from tests.support.formats import format_at, pictures


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments))


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple = ()
    reasoning: str = ""
    refusal: str = ""  # in place of text, as OpenAI declines a request
    finish: str | None = None  # any finish reason, such as "content_filter"
    piece: int | None = None  # characters in each piece of the stream
    cut_off: bool = False  # ends as if max_tokens had been reached
    error: "Fail | None" = None  # sent in the stream, in place of its ending
    dropped: bool = False  # the connection breaks before the stream ends
    unanswered: bool = False  # the request is read, and the connection closed without a word
    usage: object = None  # edits the chat format's true usage; returning None leaves it out
    hang: bool = False  # says nothing until `provider.release()`
    hang_after: str = ""  # the same, once it has sent the piece that holds this
    pause: float = 0  # seconds between pieces

    def split(self, text):
        size = self.piece or max(8, len(text) // 12)
        return [text[at : at + size] for at in range(0, len(text), size)]


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "The stand-in was told to fail."
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    body: dict | str | None = None  # sent as it is, in place of an error that holds `message`


@dataclass(frozen=True)
class Request:
    body: dict  # in the shape of OpenAI's chat, whatever the format
    sent: dict = field(default_factory=dict)  # as it came
    path: str = ""

    @property
    def messages(self):
        return self.body["messages"]

    @cached_property
    def pictures(self):
        return pictures.found_in(self.sent, self.path)

    @property
    def picture_tokens(self):
        return sum(pictures.tokens(one, self.sent, self.path) for one in self.pictures)

    @property
    def is_aside(self):
        return "tools" not in self.body and "response_format" not in self.body

    @property
    def system(self):
        return strict.text_of(self.messages[0])

    @property
    def last(self):
        return strict.text_of(self.messages[-1])

    @property
    def text(self):
        return "\n".join(map(strict.text_of, self.messages))

    @property
    def reasoning(self):
        """What the model gets back of its own, whether it came as text or as a signature."""
        given = (m.get("reasoning_content", "").strip() for m in self.messages)
        return [text for text in given if text]

    @property
    def results(self):
        return [strict.text_of(m) for m in self.messages if m["role"] == "tool"]


class Provider:
    key = "stand-in-secret-4471"

    def __init__(self, window=8192):
        self.window = window
        self.default = "OK."
        self.aside = "They talked."
        self.outage = None  # a Fail that answers every request
        self.inflation = 1.0  # its tokenizer's count over tiktoken's
        self.reports_usage = True  # otherwise it reports zeros
        self.transcript = "Hello."  # of any recording; or a Fail
        self.recordings = []
        self.requests = []
        self.refusals = []
        self.port = 0
        self._signed = {}
        self._script = deque()
        self._ids = itertools.count(1)
        self._released = threading.Event()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def base(self, name):
        """The `api_base` for a model such as "anthropic/claude-haiku-4-5"."""
        return f"http://127.0.0.1:{self.port}/{name.partition('/')[0]}"

    @property
    def variables(self):
        """Points each provider's usual variables here, for a fallback from another provider."""
        names = ("openai", "anthropic", "gemini", "deepseek", "openrouter", "groq", "ollama")
        bases = {f"{name.upper()}_API_BASE": self.base(name) for name in names}
        return bases | {f"{name.upper()}_API_KEY": self.key for name in names}

    @property
    def turns(self):
        return [request for request in self.requests if not request.is_aside]

    @property
    def asides(self):
        return [request for request in self.requests if request.is_aside]

    def script(self, *answers):
        self._script.extend(answers)

    def release(self):
        """Let every hanging reply go on."""
        released, self._released = self._released, threading.Event()
        released.set()

    def start(self):
        """After `stop`, it comes back on the same port."""
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.provider = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _answer(self, request, format, key):
        if key != self.key:
            return Fail(401, f"Incorrect API key provided: {key}.")
        try:
            format.check()
            strict.check(request.body, self.window, self.inflation, request.picture_tokens)
        except strict.RefusalError as refusal:
            self.refusals.append(str(refusal))
            return Fail(400, str(refusal))
        if self.outage:
            return self.outage
        if request.is_aside:
            answer = self.aside
        else:
            answer = self._script.popleft() if self._script else self.default
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, str):
            answer = Reply(answer)
        elif isinstance(answer, Call | list):
            answer = Reply(calls=answer if isinstance(answer, list) else [answer])
        return answer if isinstance(answer, Fail) else self._as_written(answer, request, format)

    def _as_written(self, reply, request, format):
        """Calls get ids. Reasoning can be switched off, and counts against the reply's limit."""
        calls = [
            replace(made, id=f"{format.id_prefix}{next(self._ids)}") if made.id is None else made
            for made in reply.calls
        ]
        reply = replace(reply, calls=calls, reasoning=reply.reasoning if format.thinks() else "")
        most, needed = strict.reply_limit(request.body), strict.tokens(reply.reasoning)
        if most and needed >= most:
            begun = reply.reasoning[: len(reply.reasoning) * most // needed]
            return Reply(reasoning=begun, cut_off=True)
        return reply

    def _usage(self, request, reply):
        prompt = int(strict.prompt_tokens(request.body) * self.inflation)
        prompt += request.picture_tokens
        written = reply.reasoning + reply.text + "".join(made.arguments for made in reply.calls)
        return (prompt, strict.tokens(written)) if self.reports_usage else (0, 0)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        provider = self.server.provider
        released = provider._released
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/audio/transcriptions"):
            self._transcribe(provider, body)
            return
        sent = json.loads(body)
        if not (kind := format_at(self.path)):
            self.send_error(404)
            return
        format = kind(self.path, sent, provider._signed)
        request = Request(format.read(), sent, self.path)
        answer = provider._answer(request, format, format.key(self.headers))
        provider.requests.append(request)
        with suppress(ConnectionError):
            if isinstance(answer, Fail):
                self._begin(answer.status, answer.content_type, answer.headers)
                body = answer.body or format.error(answer)
                self._chunk(body if isinstance(body, str) else json.dumps(body))
                self._chunk("")
                return
            if answer.hang:
                released.wait()
            if answer.unanswered:
                self.close_connection = True
                return
            self._stream(format, answer, provider._usage(request, answer), released)

    def _transcribe(self, provider, body):
        form = message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
        )
        (file,) = (part for part in form.get_payload() if part.get_filename())
        provider.recordings.append((file.get_filename(), file.get_payload(decode=True)))
        answer = provider.transcript
        if not file.get_filename().endswith((".flac", ".mp3", ".m4a", ".ogg", ".wav", ".webm")):
            answer = Fail(400, "Invalid file format.")
        if isinstance(answer, Fail):
            self._begin(answer.status, "application/json")
            self._chunk(json.dumps({"error": {"message": answer.message}}))
        else:
            self._begin(200, "application/json")
            self._chunk(json.dumps({"text": answer, "usage": {"type": "duration", "seconds": 3}}))
        self._chunk("")

    def _stream(self, format, reply, usage, released):
        self._begin(200, format.content_type)
        for piece in format.pieces(reply):
            self._chunk(piece)
            released.wait(600 if reply.hang_after and reply.hang_after in piece else reply.pause)
        if not reply.dropped:
            end = [format.failure(reply.error)] if reply.error else format.ending(reply, *usage)
            for piece in (*end, ""):
                self._chunk(piece)

    def _begin(self, status, content_type, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()

    def _chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
