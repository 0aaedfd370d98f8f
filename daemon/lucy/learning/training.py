"""Judged episodes as training data: OpenAI's chat form, which most trainers read."""

import json
from collections.abc import Iterable

from lucy.model.messages import Json
from lucy.store.rows import Episode


def samples(episodes: Iterable[Episode], *, labelled: bool) -> list[Json]:
    """Successes only, or if `labelled` every judged episode. Some trainers refuse the labels."""
    return [
        {"messages": _messages(episode)}
        | ({"verdict": episode.verdict, "judge": episode.judge} if labelled else {})
        for episode in episodes
        if episode.verdict == "success" or (labelled and episode.verdict)
        if episode.steps or episode.answer
    ]


def _messages(episode: Episode) -> list[Json]:
    messages: list[Json] = [{"role": "user", "content": episode.task}]
    for number, step in enumerate(episode.steps, 1):
        id = f"call{number:05}"  # Mistral's chat templates want nine letters and digits
        arguments = json.dumps(step["arguments"], ensure_ascii=False)
        function = {"name": step["tool"], "arguments": arguments}
        call = {"id": id, "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": step["result"]},
        ]
    if episode.answer:
        messages.append({"role": "assistant", "content": episode.answer})
    return messages
