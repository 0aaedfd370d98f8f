"""A strict stand-in for Telegram's Bot API, over real HTTP on loopback.

    with Telegram() as telegram:
        config = telegram.entry(owners=["1"])
        telegram.write(1, "Hello")
        telegram.texts(1)

It outlives the daemons that poll it. After `stop`, `start` brings it back on the same port with
all that it held. Whatever breaks the API's rules is refused, and noted in `violations`.

Given the published API as JSON, in `spec` or in the file that TELEGRAM_API_JSON names, it checks
every call against that too, and every update and result that it gives.
"""

import itertools
import json
import os
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BOT = {"id": 4242, "is_bot": True, "first_name": "Lucy", "username": "lucy_test_bot"}
_WHERE = "chat_id message_thread_id?"
_FIELDS = {
    "getMe": "",
    "getWebhookInfo": "",
    "getUpdates": "offset? limit? timeout? allowed_updates?",
    "getFile": "file_id",
    "sendMessage": f"{_WHERE} text entities? link_preview_options? reply_parameters? reply_markup?",
    "sendPhoto": f"{_WHERE} photo",
    "sendVoice": f"{_WHERE} voice",
    "sendDocument": f"{_WHERE} document",
    "sendChatAction": f"{_WHERE} action",
    "answerCallbackQuery": "callback_query_id",
    "editMessageReplyMarkup": "chat_id message_id reply_markup?",
    "setMyCommands": "commands scope?",
}
_PLAIN = {"Integer": int, "String": str, "Boolean": bool, "Float": float, "InputFile": tuple}
_STYLES = {"bold", "italic", "strikethrough", "code", "pre", "blockquote", "url"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def require(condition, rule):
    if not condition:
        raise AssertionError(rule)


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Telegram:
    token = "4242:stand-in-secret_9f2"

    def __init__(self, spec=None, *, per_second=None):
        """`per_second` limits the messages to one chat."""
        spec = spec or os.environ.get("TELEGRAM_API_JSON")
        self.spec = json.loads(Path(spec).read_text()) if spec else None
        self.per_second = per_second
        self.port = 0
        self.calls = []  # (method, fields)
        self.sent = defaultdict(list)  # the fields of each message, by chat
        self.updates = []  # that are not confirmed yet
        self.violations = []
        self.blocked = set()  # chats
        self.refusals = defaultdict(deque)  # for the next calls of a method
        self.webhook = ""
        self._files = {}
        self._paused = {}
        self._times = defaultdict(deque)
        self._update_ids, self._ids = itertools.count(5000), itertools.count(1)
        self._changed = threading.Condition()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def entry(self, **keys):
        """For config.toml."""
        keys = {"service": "telegram", "token": self.token, "api_base": self.url} | keys
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value)
        return "[[chats]]\n" + "".join(lines)

    def write(self, sender, text=None, *, group=None, kind="message", **more):
        message = self._message(group or sender, _user(sender)) | more
        message |= {"text": text} if text else {}
        self.push(**{kind: message})
        return message

    def file(self, data, **more):
        """To go in a message, as in `write(1, document=telegram.file(b"…", file_name="a.txt"))`."""
        self._files[id := f"file{next(self._ids)}"] = data
        return {"file_id": id, "file_unique_id": id, "file_size": len(data)} | more

    def press(self, sender, sent, label):
        [button] = (b for b in sent["reply_markup"]["inline_keyboard"][0] if label in b["text"])
        query = {"id": str(next(self._ids)), "from": _user(sender), "chat_instance": "1"}
        self.push(
            callback_query=query | {"message": sent["message"], "data": button["callback_data"]}
        )

    def add_to(self, group, by):
        old, new = ({"status": status, "user": BOT} for status in ("left", "member"))
        about = {"chat": _chat(group), "from": _user(by), "date": int(time.time())}
        self.push(my_chat_member=about | {"old_chat_member": old, "new_chat_member": new})

    def push(self, *, checked=True, **update):
        with self._changed:
            update = {"update_id": next(self._update_ids), **update}
            if checked:
                self._conform(update, ["Update"], "an update")
            self.updates.append(update)
            self._changed.notify_all()

    def renumber(self, first):
        """As Telegram does after a week with no updates."""
        self._update_ids = itertools.count(first)

    def pause(self, chat, seconds):
        self._paused[int(chat)] = [time.monotonic() + seconds, False]

    def texts(self, chat):
        return [sent["text"] for sent in self.sent[int(chat)] if "text" in sent]

    def called(self, method):
        return [fields for name, fields in self.calls if name == method]

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler, False)
        self._server.telegram, self._server.request_queue_size = self, 128
        self._server.handle_error = lambda *_: None  # a daemon that is killed hangs up
        self._server.server_bind()
        self._server.server_activate()
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        server, self._server = self._server, None
        with self._changed:
            self._changed.notify_all()
        server.shutdown()
        server.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def answer(self, token, method, fields):
        with self._changed:
            if token != self.token:
                raise Refusal(401, "Unauthorized")
            self.calls.append((method, fields))
            try:
                self._check(method, fields)
                if self.refusals[method]:
                    raise self.refusals[method].popleft()
                result = self._carry_out(method, fields)
                if self.spec and method != "getUpdates":
                    self._conform(result, self.spec["methods"][method]["returns"], "the result")
            except AssertionError as broken:
                self.violations.append(f"{method}: {broken}")
                raise Refusal(400, f"Bad Request: {broken}") from None
            return result

    def _carry_out(self, method, fields):
        match method:
            case "getMe":
                return BOT
            case "getWebhookInfo":
                counts = {"has_custom_certificate": False, "pending_update_count": 0}
                return {"url": self.webhook} | counts
            case "getUpdates":
                return self._poll(**fields)
            case "getFile":
                if len(self._files.get(id := fields["file_id"], b"")) not in range(1, 20 << 20):
                    raise Refusal(400, "Bad Request: file is too big, or not there")
                return {"file_id": id, "file_unique_id": id, "file_path": f"documents/{id}"}
            case "sendMessage" | "sendPhoto" | "sendVoice" | "sendDocument":
                return self._send(fields)
        return True

    def _poll(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self.updates = [one for one in self.updates if one["update_id"] >= offset]
        self._poller = me = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self.updates or not self._server or self._poller is not me, timeout
        )
        if self._poller is not me:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.updates[:limit]  # of any kind, as for those from before `allowed_updates`

    def _send(self, fields):
        chat, now = fields["chat_id"], time.monotonic()
        if chat in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        for key, most in ((chat, self.per_second), ("all", 30)):
            while self._times[key] and self._times[key][0] < now - 1:
                self._times[key].popleft()
            is_paused = self._paused.get(chat, [0])[0] > now
            if most and len(self._times[key]) >= most and not is_paused:
                self.pause(chat, 1)
        if (pause := self._paused.get(chat)) and pause[0] > now:
            was_told, pause[1] = pause[1], True
            if was_told:
                self.violations.append("early: retry_after had not passed")
            seconds = int(pause[0] - now) + 1
            raise Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)
        if len(fields.get("photo", ("", b""))[1]) > 10 << 20:
            raise Refusal(400, "Bad Request: PHOTO_INVALID_DIMENSIONS")
        for key in (chat, "all"):
            self._times[key].append(now)
        message = self._message(chat, BOT)
        self.sent[chat].append(fields | {"message": message})
        return message

    def _message(self, chat, sender):
        about = {"message_id": next(self._ids), "date": int(time.time())}
        return about | {"chat": _chat(chat), "from": sender}

    def _check(self, method, fields):
        require(method in _FIELDS, "no such method")
        names = _FIELDS[method].split()
        require(fields.keys() <= {name.rstrip("?") for name in names}, "an unknown field")
        require({name for name in names if "?" not in name} <= fields.keys(), "a field is missing")
        if self.spec:
            self._conform_fields(fields, self.spec["methods"][method], method)
        if method == "sendMessage":
            check_text(fields["text"], fields.get("entities", []))
            for row in fields.get("reply_markup", {}).get("inline_keyboard", []):
                sizes = (len(button["callback_data"].encode()) for button in row)
                require(all(1 <= size <= 64 for size in sizes), "BUTTON_DATA_INVALID")
        for command in fields.get("commands", []):
            require(re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
            require(1 <= len(command["description"]) <= 256, "the description is too long")

    def _conform(self, value, types, where):
        if not self.spec:
            return
        problems = []
        for name in types:
            try:
                if name.startswith("Array of "):
                    require(isinstance(value, list), f"{where} is no array")
                    for item in value:
                        self._conform(item, [name.removeprefix("Array of ")], where)
                elif name in _PLAIN:
                    require(type(value) is _PLAIN[name], f"{where} is no {name}")
                elif subtypes := self.spec["types"][name].get("subtypes"):
                    self._conform(value, subtypes, where)
                else:
                    require(isinstance(value, dict), f"{where} is no {name}")
                    self._conform_fields(value, self.spec["types"][name], name)
                return
            except AssertionError as problem:
                problems.append(str(problem))
        raise AssertionError("; ".join(problems))

    def _conform_fields(self, values, described, where):
        fields = {field["name"]: field for field in described.get("fields", [])}
        for name, field in fields.items():
            require(name in values or not field["required"], f"{where} lacks {name}")
        for name, value in values.items():
            require(name in fields, f"{where} has no {name}")
            self._conform(value, fields[name]["types"], f"{where}.{name}")


def check_text(text, entities):
    require(text.strip(), "message text is empty")
    require(units(text) <= 4096, "message is too long")
    require(len(entities) <= 100, "too many entities")
    edges = {0, *itertools.accumulate(map(units, text))}
    spans = [(one["offset"], one["offset"] + one["length"], one["type"]) for one in entities]
    for start, end, style in spans:
        require(style in _STYLES, f"an entity of type {style}")
        require(start < end and {start, end} <= edges, "an entity does not lie on characters")
    for (a, b, outer), (c, d, inner) in itertools.permutations(spans, 2):
        if a <= c and d <= b and inner != "blockquote":
            require(outer not in ("code", "pre"), "an entity within code")
            require(inner not in ("code", "pre") or outer == "blockquote", "code within a style")
        require(not a < c < b < d, "entities overlap")


def _user(id):
    return {"id": int(id), "is_bot": False, "first_name": f"Person {id}"}


def _chat(id):
    if int(id) < 0:
        return {"id": int(id), "type": "supergroup", "title": f"Group {id}"}
    return {"id": int(id), "type": "private"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not (path := re.fullmatch(r"/bot([^/]+)/(\w+)", self.path)):
            self._respond(404, b"<html>Not here</html>")
            return
        try:
            result = self.server.telegram.answer(*path.groups(), self._fields(body))
            answer = {"ok": True, "result": result}
        except Refusal as refusal:
            answer = refusal.body
        self._respond(answer.get("error_code", 200), json.dumps(answer).encode())

    def do_GET(self):
        telegram = self.server.telegram
        data = telegram._files.get(self.path.removeprefix(f"/file/bot{telegram.token}/documents/"))
        self._respond(200 if data else 404, data or b"")

    def _fields(self, body):
        """A file is its name and its bytes."""
        if (kind := self.headers.get("content-type", "")) == "application/json":
            return json.loads(body)
        form = message_from_bytes(
            f"Content-Type: {kind}\r\n\r\n".encode() + body, policy=policy.HTTP
        )
        fields = {}
        for part in form.iter_parts():
            data, name = part.get_payload(decode=True), part.get_filename()
            field = part.get_param("name", header="content-disposition")
            fields[field] = (name, data) if name else json.loads(data)
        return fields

    def _respond(self, status, body):
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
