"""OpenAI's chat completions, and the providers that add to them."""

from tests.support.formats import schemas
from tests.support.formats.base import Format, event, this_turn
from tests.support.strict import RefusalError


class Chat(Format):
    """A plain server, such as llama.cpp's."""

    fields = frozenset({"role", "content", "tool_calls", "tool_call_id", "reasoning_content"})

    def read(self):
        return self.sent

    def check(self):
        schemas.check_openai(self.sent.get("tools", ()))
        if "include" in self.sent:
            raise RefusalError("Unknown parameter: 'include'.")
        for at, message in enumerate(self.sent["messages"]):
            if unknown := message.keys() - self.fields:
                raise RefusalError(f"'messages.{at}' : property '{min(unknown)}' is unsupported")
            if any(len(call["id"]) > 64 for call in message.get("tool_calls", ())):
                raise RefusalError(f"Invalid 'messages[{at}].tool_calls': an id is too long.")

    def thinks(self):
        return self.sent.get("reasoning_effort") != "none"

    def pieces(self, reply):
        for delta in self._deltas(reply):
            yield self._event(choices=[{"index": 0, "delta": delta, "finish_reason": None}])

    def ending(self, reply, prompt, written):
        finish = reply.finish or (
            "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
        )
        yield self._event(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        usage = {"prompt_tokens": prompt, "completion_tokens": written}
        usage["total_tokens"] = prompt + written
        if usage := reply.usage(usage) if reply.usage else usage:
            yield self._event(choices=[], usage=usage)
        yield "data: [DONE]\n\n"

    def failure(self, fail):
        choice = {"index": 0, "delta": {"content": ""}, "finish_reason": "error"}
        return self._event(choices=[choice], error={"code": fail.status, "message": fail.message})

    def _deltas(self, reply):
        yield {"role": "assistant", "content": ""}
        yield from self._reasoning(reply)
        yield from ({"refusal": piece} for piece in reply.split(reply.refusal))
        yield from ({"content": piece} for piece in reply.split(reply.text))
        for index, made in enumerate(reply.calls):
            function = {"name": made.name, "arguments": ""}
            opening = {"index": index, "id": made.id, "type": "function", "function": function}
            yield {"tool_calls": [opening | self._extras(reply, index)]}
            for piece in reply.split(made.arguments):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def _reasoning(self, reply):
        return ({"reasoning_content": piece} for piece in reply.split(reply.reasoning))

    def _extras(self, reply, index):
        return {}

    def _event(self, **fields):
        head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": "any"}
        return event(head | fields)


class Groq(Chat):
    """It shows reasoning, and refuses to have it back."""

    fields = Chat.fields - {"reasoning_content"}


class DeepSeek(Chat):
    def thinks(self):
        return self.sent.get("thinking") != {"type": "disabled"}

    def check(self):
        super().check()
        said = [m for m in self.sent["messages"] if m["role"] == "assistant"]
        if (
            self.thinks()
            and "tools" in self.sent
            and any("reasoning_content" not in m for m in said)
        ):
            raise RefusalError(
                "The `reasoning_content` in the thinking mode must be passed back to the API."
            )


class GeminiChat(Chat):
    """Google's own OpenAI-compatible address."""

    def check(self):
        super().check()
        if "store" in self.sent:
            raise RefusalError('Invalid JSON payload received. Unknown name "store".')
        messages = self.sent["messages"]
        for at, message in enumerate(messages):
            for call in message.get("tool_calls", ())[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                self.check_gemini_signature(signature, required=at in this_turn(messages))

    def _reasoning(self, reply):
        return ()

    def _extras(self, reply, index):
        google = {"thought_signature": self.sign(reply.reasoning)}
        return {} if index else {"extra_content": {"google": google}}


class OpenRouter(Chat):
    """In front of Gemini, or else of Claude."""

    fields = Chat.fields | {"reasoning", "reasoning_details"}

    def read(self):
        def counted(message):
            texts = "".join(d.get("text", "") for d in message.get("reasoning_details", ()))
            return message | {"reasoning_content": message.get("reasoning_content", "") + texts}

        return self.sent | {"messages": [*map(counted, self.sent["messages"])]}

    def check(self):
        super().check()
        messages = self.sent["messages"]
        for at, message in enumerate(messages):
            details = message.get("reasoning_details", ())
            if "gemini" not in self.model:
                for detail in details:
                    signature = detail.get("signature")
                    if not self.is_own(signature) or self.reasoning_of(signature) != detail["text"]:
                        raise RefusalError("Invalid `signature` in `thinking` block")
                continue
            for call in message.get("tool_calls", ())[:1]:
                signature = next((d["data"] for d in details if d.get("id") == call["id"]), None)
                self.check_gemini_signature(signature, required=at in this_turn(messages))

    def _reasoning(self, reply):
        gemini = "gemini" in self.model
        head = {"format": "google-gemini-v1" if gemini else "anthropic-claude-v1", "index": 0}
        for piece in reply.split(reply.reasoning):
            detail = head | {"type": "reasoning.text", "text": piece}
            yield {"reasoning": piece, "reasoning_details": [detail]}
        signature = self.sign(reply.reasoning)
        if gemini and reply.calls:
            detail = {"type": "reasoning.encrypted", "data": signature, "id": reply.calls[0].id}
            yield {"reasoning_details": [head | detail]}
        elif reply.reasoning and not gemini:
            yield {"reasoning_details": [head | {"type": "reasoning.text", "signature": signature}]}
