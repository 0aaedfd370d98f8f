"""Ollama's own chat route."""

import json

from tests.support.formats.base import Format, chat_body, chat_call
from tests.support.strict import RefusalError, prompt_tokens


class Ollama(Format):
    content_type = "application/x-ndjson"

    def thinks(self):
        return self._can_think() and self.sent.get("think") is not False

    def _can_think(self):
        return self.model.startswith(("qwen3", "deepseek-r1", "gpt-oss"))

    def read(self):
        messages, waiting = [], []
        for at, message in enumerate(self.sent["messages"]):
            read = {"role": message["role"], "content": message.get("content")}
            if made := [call["function"] for call in message.get("tool_calls", ())]:
                waiting = [f"{at}_{n}" for n in range(len(made))]
                pairs = zip(waiting, made, strict=True)
                read["tool_calls"] = [chat_call(id, c["name"], c["arguments"]) for id, c in pairs]
            if message["role"] == "tool":
                read["tool_call_id"] = waiting.pop(0) if waiting else None
            messages.append(read | {"reasoning_content": message.get("thinking", "")})
        functions = [tool["function"] for tool in self.sent.get("tools", ())]
        tools = [(f["name"], f["description"], f["parameters"]) for f in functions]
        most = self.sent["options"].get("num_predict")
        return chat_body(messages, tools, most, self.sent.get("format"))

    def check(self):
        think, body = self.sent.get("think"), self.read()
        if think not in (None, True, False, "low", "medium", "high"):
            raise RefusalError(f'invalid think value: "{think}"')
        if think and not self._can_think():
            raise RefusalError(f'"{self.model}" does not support thinking')
        for call in (call for m in self.sent["messages"] for call in m.get("tool_calls", ())):
            if not isinstance(call["function"]["arguments"], dict):
                raise RefusalError(
                    "json: cannot unmarshal string into tool_calls.function.arguments"
                )
        if prompt_tokens(body) + body["max_tokens"] > self.sent["options"].get("num_ctx", 4096):
            raise RefusalError("Ollama would drop the start of this prompt, and say nothing.")

    def pieces(self, reply):
        yield from (self._line({"thinking": piece}) for piece in reply.split(reply.reasoning))
        yield from (self._line({"content": piece}) for piece in reply.split(reply.text))
        for made in reply.calls:
            function = {"name": made.name, "arguments": json.loads(made.arguments)}
            yield self._line({"tool_calls": [{"function": function}]})

    def ending(self, reply, prompt, written):
        reason = reply.finish or ("length" if reply.cut_off else "stop")
        counts = {"prompt_eval_count": prompt, "eval_count": written}
        yield self._line({}, done=True, done_reason=reason, **counts)

    def error(self, fail):
        return {"error": fail.message}

    def failure(self, fail):
        return json.dumps(self.error(fail)) + "\n"

    def _line(self, message, **fields):
        message = {"role": "assistant", "content": ""} | message
        return json.dumps({"model": self.model, "message": message, "done": False} | fields) + "\n"
