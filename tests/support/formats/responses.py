"""OpenAI's Responses API."""

from tests.support.formats import schemas
from tests.support.formats.base import Format, chat_body, chat_call, event
from tests.support.strict import RefusalError, text_of


class Responses(Format):
    def thinks(self):
        return self.sent.get("reasoning", {}).get("effort") != "none"

    def read(self):
        sent = self.sent
        messages = [{"role": "system", "content": sent.get("instructions")}]
        for item in sent["input"]:
            kind = item.get("type", "message")
            if kind == "function_call_output":
                text = text_of({"content": item["output"]})
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": text})
            elif kind == "message" and item["role"] != "assistant":
                messages.append({"role": item["role"], "content": text_of(item)})
            else:
                if messages[-1]["role"] != "assistant":
                    empty = {"content": "", "tool_calls": [], "reasoning_content": ""}
                    messages.append({"role": "assistant"} | empty)
                own = messages[-1]
                own["content"] += text_of(item)
                own["reasoning_content"] += self.reasoning_of(item.get("encrypted_content"))
                if kind == "function_call":
                    own["tool_calls"] += [
                        chat_call(item["call_id"], item["name"], item["arguments"])
                    ]
        tools = [(t["name"], t["description"], t["parameters"]) for t in sent.get("tools", ())]
        answer = sent.get("text", {}).get("format")
        return chat_body(messages, tools, sent.get("max_output_tokens"), answer)

    def check(self):
        schemas.check_openai(self.read().get("tools", ()))
        if self.sent.get("max_output_tokens", 16) < 16:
            raise RefusalError("Invalid 'max_output_tokens': integer below minimum value.")
        if "temperature" in self.sent and self.thinks():
            raise RefusalError("Unsupported parameter: 'temperature' is not supported.")
        items = self.sent["input"]
        for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
            if len(item.get("call_id", "")) > 64:
                raise RefusalError("Invalid 'call_id': string too long.")
            if item.get("type") != "reasoning":
                continue
            if "encrypted_content" not in item and self.sent.get("store") is False:
                raise RefusalError("Item not found. Items are not persisted when `store` is false.")
            if "encrypted_content" in item and not self.is_own(item["encrypted_content"]):
                raise RefusalError("The encrypted content for an item could not be verified.")
            if following.get("role") == "user":
                raise RefusalError("Item of type 'reasoning' lacks its required following item.")

    def pieces(self, reply):
        self._output = []
        yield self._response("created", "in_progress")
        for index, (opening, kind, text, item) in enumerate(self._items(reply)):
            place = {"output_index": index, "item_id": item["id"]}
            place |= {"content_index": 0, "summary_index": 0}
            yield _event("output_item.added", output_index=index, item=item | opening)
            yield from (_event(f"{kind}.delta", delta=each, **place) for each in reply.split(text))
            yield _event("output_item.done", output_index=index, item=item)
            self._output.append(item)

    def _items(self, reply):
        """Of each: how it differs as it opens, its kind of delta, its text, and the whole."""
        if self.thinks():
            item = {"type": "reasoning", "id": f"rs_{len(self.signed)}", "summary": []}
            if "reasoning.encrypted_content" in self.sent.get("include", ()):
                item["encrypted_content"] = self.sign(reply.reasoning)
            yield {}, "reasoning_summary_text", "", item
        head = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        if reply.refusal:
            content = [{"type": "refusal", "refusal": reply.refusal}]
            yield {"content": []}, "refusal", reply.refusal, head | {"content": content}
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            yield {"content": []}, "output_text", reply.text, head | {"content": content}
        for made in reply.calls:
            item = {"type": "function_call", "id": f"fc_{made.id}", "call_id": made.id}
            item |= {"name": made.name, "arguments": made.arguments}
            yield {"arguments": ""}, "function_call_arguments", made.arguments, item

    def ending(self, reply, prompt, written):
        usage = {"input_tokens": prompt, "output_tokens": written, "total_tokens": prompt + written}
        if reason := "max_output_tokens" if reply.cut_off else reply.finish:
            details = {"reason": reason}
            yield self._response(
                "incomplete", "incomplete", usage=usage, incomplete_details=details
            )
        else:
            yield self._response("completed", "completed", usage=usage)

    def failure(self, fail):
        code = "server_error" if fail.status >= 500 else "invalid_prompt"
        return self._response("failed", "failed", error={"code": code, "message": fail.message})

    def _response(self, kind, status, **fields):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": self.model}
        return _event(kind, response=response | {"status": status, "output": self._output} | fields)


def _event(kind, **fields):
    return event({"type": f"response.{kind}", **fields}, named=True)
