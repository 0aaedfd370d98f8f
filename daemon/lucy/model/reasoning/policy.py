"""One model's reasoning: how much is asked for, the room it needs, and what goes back to it.

litellm's list says little of served models, so the rest is learned from answers and refusals.
"""

import hashlib
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from lucy.model.messages import Completion, Json, Message, ReasoningState, Request
from lucy.model.profile import Profile
from lucy.model.tokens import count

ROOM = {"low": 2048, "medium": 4096, "high": 8192}  # tokens beyond the reply's
# What litellm lets an older Claude spend at each effort. The reply's limit must be above it.
_BUDGETS = {"high": 4096, "medium": 2048, "low": 1024}
_UNSIGNED = "skip_thought_signature_validator"  # Google's mark for a call that Gemini did not make

_STALE = re.compile(r"signature|thinking.{0,30}block|encrypted.content|type 'reasoning'", re.I)
_TEXT_WANTED = re.compile(
    r"reasoning_content.{0,60}(passed back|missing|required)|missing.{0,9}reasoning_content", re.I
)
_EFFORT = re.compile(
    r"(support|invalid|unknown|unrecognized).{0,40}(think|reasoning|effort)"
    r"|(think|reasoning|effort).{0,60}(support|invalid|permitted|mandatory|cannot be|must be)",
    re.I,
)


class Reasoning:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._effort = profile.effort
        self._thinks = profile.thinks
        self._wants_text = profile.name.startswith(("deepseek/", "moonshot/"))
        self._takes_text = True
        self._refused: deque[bytes] = deque(maxlen=1000)

    @property
    def reserve(self) -> int:
        """The part of the window that no prompt may take."""
        return min(self._room, self._profile.window // 4) if self._thinks else 0

    def room(self, request: Request) -> int:
        """The tokens to allow beyond the reply's, as far as the window has them."""
        # On Ollama a model that can think does so unasked, and nothing lists which ones can.
        likely = self._profile.name.startswith("ollama") and self._effort != "none"
        needed = (self._thinks or likely) and request.purpose not in ("probe", "warm-up")
        return self._room if needed else 0

    @property
    def _room(self) -> int:
        return ROOM.get(self._effort or "", ROOM["medium"])

    def arguments(self, request: Request, max_tokens: int) -> Json:
        """For litellm, of a request that has been through `replayed`."""
        effort = self._effort
        if request.brief and self._can_think_less:
            effort = self._profile.least_effort
        if effort in _BUDGETS and self._profile.budgeted_thinking:
            # It cannot begin to think in the middle of a turn.
            steps = _this_turn(request.messages)
            if steps and not request.messages[steps[0]].reasoning_state:
                return {}
            most = min(_BUDGETS[effort], max_tokens - 1)
            effort = next((name for name, budget in _BUDGETS.items() if budget <= most), None)
            return {"reasoning_effort": effort, "temperature": None} if effort else {}
        return {"reasoning_effort": effort} if effort else {}

    def replayed(self, request: Request) -> Request:
        """With the reasoning that this model takes back, and stand-ins where it insists on some."""
        messages, turn = list(request.messages), _this_turn(request.messages)
        for at, message in enumerate(messages):
            if message.role == "assistant":
                state = self._own(message) or self._stand_in(message, in_turn=at in turn)
                if state is not message.reasoning_state:
                    messages[at] = replace(message, reasoning_state=state)
        return replace(request, messages=messages)

    def _own(self, message: Message) -> ReasoningState | None:
        state = message.reasoning_state
        if not state or state.model != self._profile.name:
            return None
        if "reasoning_content" in state.fields:
            return state if self._takes_text else None
        return None if _digest(state) in self._refused else state

    def _stand_in(self, message: Message, *, in_turn: bool) -> ReasoningState | None:
        name = self._profile.name
        if self._wants_text:
            return ReasoningState(fields={"reasoning_content": " "})
        if not (in_turn and message.calls and "gemini" in name):
            return None
        if name.startswith("openrouter/"):
            detail = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "index": 0}
            details = [detail | {"id": message.calls[0].id, "data": _UNSIGNED}]
            return ReasoningState(fields={"reasoning_details": details})
        if name.startswith("openai/"):
            extra = {"google": {"thought_signature": _UNSIGNED}}
            return ReasoningState(call_fields=[{"extra_content": extra}])
        return None  # on Gemini's own route, litellm adds the mark

    def observe(self, raw: Completion) -> Completion:
        """Notes that the model thinks, and marks what must go back with its calls as its own."""
        visible = count(raw.text + "".join(call.name + call.arguments for call in raw.calls))
        # What is shown of it may be a summary, or nothing, and a signature's length means nothing.
        tokens = max(count(raw.reasoning), raw.usage.completion - visible)
        if not self._profile.embedded and (raw.reasoning or _is_all_thought(raw)):
            self._thinks = True
        state = raw.reasoning_state
        if raw.reasoning and not state:
            state = ReasoningState(fields={"reasoning_content": raw.reasoning})
        state = state and replace(state, model=self._profile.name, tokens=tokens)
        return replace(raw, reasoning_state=state)

    def second_try(self, request: Request, raw: Completion, *, roomier: bool) -> Request | None:
        """If thinking used up the answer: again with more room, or else with less thinking."""
        if not _is_all_thought(raw) or request.purpose in ("probe", "warm-up"):
            return None
        if roomier:
            return request
        return replace(request, brief=True) if self._can_think_less and not request.brief else None

    @property
    def _can_think_less(self) -> bool:
        return self._profile.least_effort not in (None, self._effort)

    def adapt(self, request: Request, complaint: str) -> bool:
        """Learns from a refusal. True if the request would now go out changed."""
        states = [*filter(None, map(self._own, request.messages))]
        signed = [state for state in states if "reasoning_content" not in state.fields]
        if _TEXT_WANTED.search(complaint):
            changed, self._wants_text = not self._wants_text, True
            return changed
        if "reasoning_content" in complaint and len(signed) < len(states):
            self._takes_text = False
        elif _STALE.search(complaint) and signed:
            # Recent Claude models bind a block to all that came before it, which eviction changes.
            self._refused.extend(map(_digest, signed))
        elif _EFFORT.search(complaint) and request.brief and self._can_think_less:
            self._profile = replace(self._profile, least_effort=None)
        elif _EFFORT.search(complaint) and self._effort:
            self._effort, self._thinks = None, False
        else:
            return False
        return True


def _is_all_thought(raw: Completion) -> bool:
    thought = raw.reasoning or raw.usage.completion > 8
    return bool(raw.cut_off and thought and not raw.text.strip() and not raw.calls)


def _this_turn(messages: Sequence[Message]) -> list[int]:
    """The positions of the model's steps since the user last spoke."""
    spoke = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
    return [at for at in range(spoke, len(messages)) if messages[at].role == "assistant"]


def _digest(state: ReasoningState) -> bytes:
    return hashlib.sha256(ascii((state.fields, state.call_fields)).encode()).digest()
