"""Google's generateContent."""

import json
import re

from tests.support.formats import schemas
from tests.support.formats.base import Format, chat_body, chat_call, event
from tests.support.strict import RefusalError

_FINISHES = {"content_filter": "SAFETY", "length": "MAX_TOKENS", "stop": "STOP"}
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}


def _get(holder, name, default=None):
    """Google takes both spellings of a field."""
    camel = re.sub(r"_(.)", lambda match: match[1].upper(), name)
    return holder.get(name, holder.get(camel, default))


def _text(parts, *, thought=False):
    return "".join(p.get("text", "") for p in parts if p.get("thought", False) == thought)


class Gemini(Format):
    def __init__(self, path, sent, signed):
        super().__init__(path, sent, signed)
        self.model = re.search(r"models/([^:]+)", path)[1]
        self._config = _get(sent, "generation_config", {})
        tools = sent.get("tools", ())
        self._declarations = [d for tool in tools for d in _get(tool, "function_declarations", ())]

    def key(self, headers):
        return headers["x-goog-api-key"]

    def thinks(self):
        return _get(self._config, "thinking_config", {}).get("thinkingBudget") != 0

    def read(self):
        system = _text(_get(self.sent, "system_instruction", {}).get("parts", ()))
        messages, waiting = [{"role": "system", "content": system}], []
        for at, content in enumerate(self.sent["contents"]):
            parts = content["parts"]
            for result in filter(None, (_get(part, "function_response") for part in parts)):
                text = result["response"].get("content") or json.dumps(result["response"])
                id = waiting.pop(0) if waiting else None
                messages.append({"role": "tool", "tool_call_id": id, "content": text})
            if content["role"] == "model":
                messages.append(self._read_own(at, parts))
                waiting = [call["id"] for call in messages[-1]["tool_calls"]]
            elif _text(parts):
                messages.append({"role": "user", "content": _text(parts)})
        tools = [(d["name"], d.get("description"), d.get("parameters")) for d in self._declarations]
        most, answer = (_get(self._config, n) for n in ("max_output_tokens", "response_mime_type"))
        return chat_body(messages, tools, most, answer)

    def _read_own(self, at, parts):
        made = filter(None, (_get(part, "function_call") for part in parts))
        calls = [chat_call(f"{at}_{n}", c["name"], c["args"]) for n, c in enumerate(made)]
        signed = "".join(self.reasoning_of(_get(part, "thought_signature")) for part in parts)
        thought = _text(parts, thought=True) + signed
        more = {"tool_calls": calls, "reasoning_content": thought}
        return {"role": "assistant", "content": _text(parts)} | more

    def check(self):
        schemas.check_gemini(self._declarations)
        contents = self.sent["contents"]
        spoke = max(
            at for at, c in enumerate(contents) if c["role"] == "user" and _text(c["parts"])
        )
        for at, content in enumerate(contents):
            if not content["parts"]:
                raise RefusalError(f"contents[{at}].parts: contents.parts must not be empty.")
            for part in [part for part in content["parts"] if _get(part, "function_call")][:1]:
                self.check_gemini_signature(_get(part, "thought_signature"), required=at > spoke)

    def pieces(self, reply):
        yield from (_event({"text": p, "thought": True}) for p in reply.split(reply.reasoning))
        yield from (_event({"text": piece}) for piece in reply.split(reply.text))
        for index, made in enumerate(reply.calls):
            part = {"functionCall": {"name": made.name, "args": json.loads(made.arguments)}}
            yield _event(part if index else part | {"thoughtSignature": self.sign(reply.reasoning)})

    def ending(self, reply, prompt, written):
        finish = "MAX_TOKENS" if reply.cut_off else "SAFETY" if reply.refusal else "STOP"
        finish = _FINISHES.get(reply.finish, reply.finish) or finish
        candidate = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": finish}
        usage = {"promptTokenCount": prompt, "candidatesTokenCount": written}
        usage["totalTokenCount"] = prompt + written
        yield event({"candidates": [candidate], "usageMetadata": usage})

    def error(self, fail):
        status = _STATUSES.get(fail.status, "UNAVAILABLE")
        return {"error": {"code": fail.status, "message": fail.message, "status": status}}


def _event(part):
    return event({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
