"""What the providers' formats share. Each reads a request into the shape of OpenAI's chat."""

import base64
import json
import os
from dataclasses import dataclass

from tests.support.strict import RefusalError

SKIP = "skip_thought_signature_validator"  # Google's stand-in for a signature that was lost


@dataclass(frozen=True)
class Signed:
    model: str
    reasoning: str
    prefix: object = None


class Format:
    """One request and its answer. `signed` holds all that the provider has ever signed."""

    content_type = "text/event-stream"
    id_prefix = "call_"

    def __init__(self, path, sent, signed):
        self.path, self.sent, self.signed = path, sent, signed
        self.model = sent.get("model")

    def key(self, headers):
        return (headers["Authorization"] or "").removeprefix("Bearer ")

    def read(self):
        """The request as OpenAI's chat would have it, with reasoning in `reasoning_content`."""
        raise NotImplementedError

    def check(self):
        """Raise a RefusalError for what this provider alone refuses."""

    def thinks(self):
        return True

    def pieces(self, reply):
        """The stream up to its ending."""
        raise NotImplementedError

    def ending(self, reply, prompt, written):
        raise NotImplementedError

    def error(self, fail):
        return {"error": {"message": fail.message, "type": "error"}}

    def failure(self, fail):
        """An error after the stream has begun."""
        return event(self.error(fail))

    def sign(self, reasoning, prefix=None):
        signature = base64.b64encode(os.urandom(3000)).decode()  # real ones are as long
        self.signed[signature] = Signed(self.model, reasoning, prefix)
        return signature

    def reasoning_of(self, signature):
        return self.signed[signature].reasoning if signature in self.signed else ""

    def is_own(self, signature):
        return signature in self.signed and self.signed[signature].model == self.model

    def check_gemini_signature(self, signature, *, required):
        if not signature and required:
            raise RefusalError(
                "Function call is missing a thought_signature in functionCall parts."
            )
        skips = (SKIP, base64.b64encode(SKIP.encode()).decode())
        if signature and signature not in skips and not self.is_own(signature):
            raise RefusalError("Corrupted thought signature.")


def event(data, *, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def chat_call(id, name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": written}}


def chat_body(messages, tools, max_tokens, answer_format=None):
    """`tools` are triples of name, description and schema."""
    keys = ("name", "description", "parameters")
    listed = [{"type": "function", "function": dict(zip(keys, t, strict=True))} for t in tools]
    optional = {"tools": listed, "response_format": answer_format}
    return {"messages": messages, "max_tokens": max_tokens} | {
        key: value for key, value in optional.items() if value
    }


def this_turn(messages):
    """The positions of the model's messages since the user last spoke."""
    spoke = max((at for at, m in enumerate(messages) if m["role"] == "user"), default=0)
    return [at for at in range(spoke, len(messages)) if messages[at]["role"] == "assistant"]
