"""Reasoning that a server left in the text of an answer, told apart from the answer itself.

A tag counts only where a model would write one: not in code, and not as a word of a sentence.
"""

import json
import re
from dataclasses import dataclass, field, replace

from lucy.model.dialects.stray_calls import CODE
from lucy.model.messages import SPEAK, Completion, ToolCall

_THOUGHT = (
    r"(?:\w{1,12}:|ant)?"
    r"(?:think(?:ing)?|thoughts?|reasoning|reflection|scratch_?pad|inner_monologue)"
)
_ANSWER = r"final(?:_answer)?|answer|response"
_CHANNEL = r"(?:<\|start\|>assistant)?<\|channel\|>"  # gpt-oss
_KINDS = {
    "opens": rf"<{_THOUGHT}(?: \w+=[^<>\n]{{1,80}})?>|\[THINK\]|◁think▷|<\|channel>thought"
    rf"|<\|(?:begin_of_thought|start_thinking)\|>|{_CHANNEL}(?:analysis|commentary)<\|message\|>",
    "closes": rf"</{_THOUGHT}\s?>|\[/THINK\]|◁/think▷|<channel\|>"
    r"|<\|(?:end_of_thought|end_thinking)\|>",
    "answers": rf"<(?:{_ANSWER})>|<\|(?:begin_of_solution|start_response)\|>"
    rf"|{_CHANNEL}final[^\n]{{0,24}}?<\|message\|>|(?<=[^\s\"'])assistantfinal",
    "ends": rf"</(?:{_ANSWER})>|<\|(?:end_of_solution|end_response|end|return)\|>",
}
_TAG = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
_JSON_VALUE = r'": ?"(?:[^"\\\n]|\\.)*'
_IN_ANSWER = re.compile(f"{CODE}|{_JSON_VALUE}|{_TAG}", re.IGNORECASE)
_IN_THOUGHT = re.compile(f"`[^`\n]{{1,40}}`|{_TAG}", re.IGNORECASE)

_LIST_MARK = r"(?:\A|\n) *(?:[-*•]|\d\d?[.)]) \Z"
_WORDS_BEFORE = re.compile(rf"(?:[\w,] |:\s*|[(\"'“‘*/])\Z|{_LIST_MARK}")
_WORDS_AFTER = re.compile(r" [a-z(]|[,.;:)?!…/]|[\"'”’*]+(?:[\s,.]|\Z)")
_EXPLAINED = re.compile(r" (?:is|are|tags?|blocks?|pairs?|marks?|wraps?|holds?)\b")
_LIKE_REASONING = re.compile(
    r"[a-z]|.{0,40}?(?:\b[Tt]he user\b|用户)|(?:We|I) (?:need to|should)|Hmm"
    r"|Okay, (?:so|let|the)|Thinking Process"
)
_LONGEST_SUSPECT = 4000  # characters


@dataclass
class Separated:
    answer: str = ""
    thoughts: list[str] = field(default_factory=list)
    unopened: bool = False  # the reasoning had only its closing tag, so it looked like an answer


def separate(text: str, *, finished: bool = True, has_calls: bool = False) -> Separated:
    """In unfinished text, a tag that opens is taken to open reasoning, though none closes it."""
    reader = _Reader(text, finished, has_calls)
    while found := _IN_ANSWER.search(text, reader.at):
        reader.read(found)
    reader.result.answer += reader.pending + text[reader.at :]
    return reader.result


class StrayReasoning:
    """One model's way of leaving reasoning in its text."""

    def __init__(self) -> None:
        self._omits_opening = False  # as when its chat template has written the opening tag

    def remove(self, raw: Completion) -> Completion:
        parts = separate(raw.text, finished=not raw.cut_off, has_calls=bool(raw.calls))
        self._omits_opening |= parts.unopened
        reasoning = "\n".join(filter(None, [raw.reasoning, *map(str.strip, parts.thoughts)]))
        calls = tuple(map(_spoken_plainly, raw.calls))
        return replace(raw, text=parts.answer, reasoning=reasoning, calls=calls)

    def answer_so_far(self, text: str) -> str:
        """Text that a closing tag may well turn into reasoning waits for that tag, or the end."""
        parts = separate(text, finished=False)
        is_suspect = len(text) < _LONGEST_SUSPECT and _LIKE_REASONING.match(text)
        return "" if not parts.thoughts and (self._omits_opening or is_suspect) else parts.answer


def _spoken_plainly(call: ToolCall) -> ToolCall:
    arguments = (call.parsed() or {}) if call.name == SPEAK else {}
    if not isinstance(message := arguments.get("message"), str):
        return call
    if (answer := separate(message).answer) == message:
        return call
    arguments["message"] = answer.strip()
    return replace(call, arguments=json.dumps(arguments, ensure_ascii=False))


class _Reader:
    def __init__(self, text: str, finished: bool, has_calls: bool) -> None:
        self.result = Separated()
        self.at = 0
        self.pending = ""  # answer, unless a later tag shows that it was reasoning
        self._text = text
        self._finished = finished
        self._has_calls = has_calls
        self._in_answer = False  # after <final> or its kin
        self._quoting = False  # after an opening tag that is part of the answer
        self._about_tags = False

    def read(self, tag: re.Match[str]) -> None:
        self.pending += self._text[self.at : tag.start()]
        self.at = tag.end()
        handlers = {
            "opens": self._open,
            "closes": self._close,
            "answers": self._answer,
            "ends": self._end,
        }
        if not (tag.lastgroup in handlers and handlers[tag.lastgroup](tag)):
            self.pending += tag[0]

    def _open(self, tag: re.Match[str]) -> bool:
        named = bool(_WORDS_AFTER.match(self._text, tag.end()))
        if self._between_sentences() and not (named and self._about_tags):
            closer = self._closer(tag)
            if not self._is_quoted(tag, closer, named):
                end = closer.start() if closer else len(self._text)
                self.result.thoughts.append(self._text[tag.end() : end])
                self.at = closer.end() if closer and closer.lastgroup != "answers" else end
                return True
        self._about_tags, self._quoting = True, self._quoting or not named
        return False

    def _close(self, tag: re.Match[str]) -> bool:
        if self._quoting or (self._is_named(tag) and not self._ends_reasoning(tag)):
            self._quoting = False
            return False
        if self._has_calls or self.result.answer or self._text[tag.end() :].strip():
            self.result.unopened |= not self.result.thoughts
            self._was_reasoning()
        return True

    def _answer(self, tag: re.Match[str]) -> bool:
        if re.fullmatch("<(answer|response)>", tag[0]):  # alone, it may be XML that was asked for
            if not self.result.thoughts or self.pending.strip():
                return False
        elif self._quoting or self._is_named(tag) or _WORDS_BEFORE.search(self.pending[-8:]):
            return False
        self._was_reasoning()
        self._in_answer = True
        return True

    def _end(self, tag: re.Match[str]) -> bool:
        if self._in_answer:
            self.result.answer += self.pending
            self.pending, self._in_answer = "", False
            return True
        return tag[0].startswith("<|") and not self._is_named(tag)

    def _was_reasoning(self) -> None:
        self.result.thoughts.append(self.pending)
        self.pending = ""

    def _closer(self, opener: re.Match[str]) -> re.Match[str] | None:
        """The tag of the same name, or the start of the answer; failing those, any that closes."""
        other = None
        for tag in _IN_THOUGHT.finditer(self._text, opener.end()):
            if tag.lastgroup in (None, "opens") or self._is_named(tag, surely=True):
                continue
            if "final" in tag[0] or tag[0] == "<|end|>" or _name(tag) == _name(opener):
                return tag
            if tag.lastgroup != "ends":
                other = other or tag
        return other if self._finished or not opener[0][1].isalpha() else None

    def _is_quoted(self, opener: re.Match[str], closer: re.Match[str] | None, named: bool) -> bool:
        if not closer:
            return named and self._finished
        is_brief = closer.start() - opener.end() < 24
        return is_brief and bool(_EXPLAINED.match(self._text, closer.end()))

    def _is_named(self, tag: re.Match[str], *, surely: bool = False) -> bool:
        """Whether the tag stands in a sentence, as in "the </think> tag"."""
        before = _WORDS_BEFORE.search(self._text[max(0, tag.start() - 8) : tag.start()])
        after = _WORDS_AFTER.match(self._text, tag.end())
        if surely:
            return bool(before and after)
        is_glued = self._text[tag.end() : tag.end() + 1].isalnum()
        return bool(before and not is_glued) or bool(_EXPLAINED.match(self._text, tag.end()))

    def _ends_reasoning(self, tag: re.Match[str]) -> bool:
        """Whether a new sentence follows text that reads like reasoning and names no other tag."""
        following = self._text[tag.end() : tag.end() + 8]
        starts_anew = following[:1].isspace() and following.lstrip()[:1].isupper()
        return starts_anew and not self._about_tags and bool(_LIKE_REASONING.match(self._text))

    def _between_sentences(self) -> bool:
        before = self.pending[-200:]
        if re.search(_LIST_MARK, before):
            return False
        last = before.rstrip()[-1:]
        return not last or last in ".!?。！？" or (before.endswith("\n") and last not in ":>")


def _name(tag: re.Match[str]) -> str:
    return re.sub(r"\W", "", tag[0].split()[0]).lower()
