"""Anthropic's Messages API."""

import json
import re

from tests.support.formats import schemas
from tests.support.formats.base import Format, chat_body, chat_call, event
from tests.support.strict import RefusalError

_THINKING = ("thinking", "redacted_thinking")
_STOPS = {"content_filter": "refusal", "length": "max_tokens", "stop": "end_turn"}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content):
    return "".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _signature(block):
    return block.get("signature") or block.get("data")


class Anthropic(Format):
    id_prefix = "toolu_"

    @property
    def _is_recent(self):
        """From 5.5 on, models think unasked, and a block is bound to what came before it."""
        return "-5-5" in self.model

    def key(self, headers):
        return headers["x-api-key"]

    def thinks(self):
        default = {"type": "adaptive" if self._is_recent else "disabled"}
        return self.sent.get("thinking", default)["type"] in ("enabled", "adaptive")

    def read(self):
        sent = self.sent
        messages = [{"role": "system", "content": _text(sent.get("system"))}]
        messages += [each for message in sent["messages"] for each in self._read(message)]
        tools = [
            (t["name"], t.get("description"), t["input_schema"]) for t in sent.get("tools", ())
        ]
        return chat_body(messages, tools, sent["max_tokens"], sent.get("output_format"))

    def _read(self, message):
        blocks = _blocks(message["content"])
        for block in blocks:
            if block["type"] == "tool_result":
                content = _text(block.get("content"))
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": content}
        uses = [
            chat_call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"
        ]
        thought = "".join(self.reasoning_of(_signature(block)) for block in blocks)
        if message["role"] == "assistant":
            more = {"tool_calls": uses, "reasoning_content": thought}
            yield {"role": "assistant", "content": _text(blocks)} | more
        elif _text(blocks):
            yield {"role": "user", "content": _text(blocks)}

    def check(self):
        sent = self.sent
        schemas.check_anthropic(sent.get("tools", ()))
        if json.dumps(sent).count('"cache_control"') > 4:
            raise RefusalError("A maximum of 4 blocks with cache_control may be provided.")
        for at, message in enumerate(sent["messages"]):
            for block in _blocks(message["content"]):
                self._check_block(at, block)
        kind = sent.get("thinking", {}).get("type")
        if kind in (("enabled", "disabled") if self._is_recent else ("adaptive", "between_tools")):
            raise RefusalError(f'"thinking.type.{kind}" is not supported for this model.')
        if self.thinks() and sent.get("temperature", 1) != 1:
            raise RefusalError("`temperature` may only be set to 1 when thinking is enabled.")
        if kind == "enabled":
            self._check_budgeted(sent["thinking"]["budget_tokens"])

    def _check_block(self, at, block):
        if block["type"] == "text" and not block["text"].strip():
            raise RefusalError("messages: text content blocks must contain non-whitespace text")
        if block["type"] == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
            raise RefusalError(f"messages.{at}.tool_use.id: String should match pattern")
        if block["type"] not in _THINKING:
            return
        invalid = f"messages.{at}.content.0: Invalid `signature` in `thinking` block."
        if extra := block.keys() - {"type", "thinking", "signature", "data"}:
            raise RefusalError(f"messages.{at}.{min(extra)}: Extra inputs are not permitted")
        if not self.is_own(_signature(block)):
            raise RefusalError(invalid)
        signed = self.signed[_signature(block)]
        if block.get("thinking", "") != signed.reasoning:
            raise RefusalError(invalid)
        if self._is_recent and signed.prefix != self._prefix(at):
            raise RefusalError(f"{invalid} The block is bound to a different conversation.")

    def _check_budgeted(self, budget):
        if not 1024 <= budget < self.sent["max_tokens"]:
            raise RefusalError("`max_tokens` must be greater than `thinking.budget_tokens`.")
        opening = None
        for message in self.sent["messages"]:
            first = _blocks(message["content"])[0]["type"]
            if message["role"] == "assistant":
                opening = opening or first
            elif first != "tool_result":
                opening = None
        if opening not in (None, *_THINKING):
            raise RefusalError(
                f"Expected `thinking` or `redacted_thinking`, but found `{opening}`."
            )

    def _prefix(self, end):
        messages = [each for message in self.sent["messages"][:end] for each in self._read(message)]
        return _text(self.sent.get("system")), self.read().get("tools"), messages

    def pieces(self, reply):
        usage = {"input_tokens": 0, "output_tokens": 0}
        message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield _event("message_start", message=message)
        for index, (block, deltas) in enumerate(self._content(reply)):
            yield _event("content_block_start", index=index, content_block=block)
            yield from (_event("content_block_delta", index=index, delta=each) for each in deltas)
            yield _event("content_block_stop", index=index)

    def _content(self, reply):
        def deltas(kind, key, text):
            return [{"type": f"{kind}_delta", key: piece} for piece in reply.split(text)]

        if self.thinks():
            prefix = self._prefix(len(self.sent["messages"]))
            signature = {"type": "signature_delta", "signature": self.sign(reply.reasoning, prefix)}
            thought = deltas("thinking", "thinking", reply.reasoning)
            yield {"type": "thinking", "thinking": ""}, [*thought, signature]
            yield {"type": "redacted_thinking", "data": self.sign("", prefix)}, []
        if reply.text:
            yield {"type": "text", "text": ""}, deltas("text", "text", reply.text)
        for made in reply.calls:
            use = {"type": "tool_use", "id": made.id, "name": made.name, "input": {}}
            yield use, deltas("input_json", "partial_json", made.arguments)

    def ending(self, reply, prompt, written):
        stop = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
        stop = "refusal" if reply.refusal else _STOPS.get(reply.finish, reply.finish) or stop
        usage = {"input_tokens": prompt, "output_tokens": written}
        yield _event("message_delta", delta={"stop_reason": stop}, usage=usage)
        yield _event("message_stop")

    def error(self, fail):
        kinds = {
            400: "invalid_request",
            401: "authentication",
            429: "rate_limit",
            529: "overloaded",
        }
        kind = kinds.get(fail.status, "api")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": fail.message}}


def _event(type, **fields):
    return event({"type": type, **fields}, named=True)
