"""What arrives from a queue or a webhook: plain text, or JSON of `{text, id?, agent?, sender?}`."""

from dataclasses import dataclass

from pydantic_core import from_json

from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.intake import LONGEST_LABEL, LONGEST_TEXT

NOT_TEXT = "It is not UTF-8 text."


@dataclass(frozen=True)
class Envelope:
    text: str
    id: str | int | None
    sender: str | None
    fields: Json  # of any JSON object, an envelope or not
    is_envelope: bool

    @property
    def hops(self) -> int:
        """An agent's reply is one hop further than the delivery that it answered."""
        if not (self.is_envelope and "in_reply_to" in self.fields):
            return 0
        given = str(self.fields.get("hops"))  # a Redis stream holds only strings
        return 1 + (int(given) if given.isdecimal() and len(given) < 10 else 0)


def open_envelope(body: bytes, fallback_id: str | None = None) -> Envelope:
    try:
        whole = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInputError(NOT_TEXT) from None
    if len(whole) > LONGEST_TEXT:
        raise InvalidInputError(f"It is longer than {LONGEST_TEXT:,} characters.")
    fields = _fields(whole)
    envelope = fields if isinstance(fields.get("text"), str) else {}  # elsewhere, an id is any id
    id, text = envelope.get("id"), envelope.get("text", whole)
    id = fallback_id if id in (None, "") else id
    if not text.strip():
        raise InvalidInputError("Its text is blank.")
    if not isinstance(id, str | int | None) or len(str(id)) > LONGEST_LABEL:
        raise InvalidInputError(f"Its id is not a number, or up to {LONGEST_LABEL} characters.")
    is_named = type(envelope.get("sender")) in (str, int)
    sender = str(envelope["sender"]).strip() if is_named else ""
    if len(sender) > LONGEST_LABEL:
        raise InvalidInputError(f"Its sender is longer than {LONGEST_LABEL} characters.")
    has_more = envelope.keys() - {"text", "id", "agent", "sender" if is_named else "text"}
    return Envelope(whole if has_more else text, id, sender or None, fields, bool(envelope))


def _fields(text: str) -> Json:
    try:
        value = from_json(text)
    except ValueError:
        return {}
    return {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
