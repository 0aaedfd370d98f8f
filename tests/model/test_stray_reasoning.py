import pytest

from lucy.model.dialects.stray_calls import before_any_call
from lucy.model.reasoning.stray import StrayReasoning, separate

ANSWER = "The pool opens at nine."
LEAKS = [
    "keep it brief.</think>@",
    "Okay, the user asks about the pool.\n</think>\n\n@",
    "The user wrote <think> by mistake. Be brief.</think>@",
    "they want the hour, so keep it short </think> @",
    "I should answer as follows:\n</think>\n\n@",
    "<think>Be brief.</think>@",
    "\n<think>\n\n</think>\n\n@",
    "<think> be brief </think> @",
    "<thought>Be brief.</thought>@",
    "<THINKING>Be brief.</THINKING>\n@",
    "<reasoning>Be brief.</reasoning>@",
    "<think>Be brief.</thinking>@",
    "<think>One.</think><think>Two.</think>@",
    "<think>Never say the </think> tag, or a lone ``` fence.</think>@",
    "<thinking>One. <reflection>Two.</reflection> Three.</thinking>@",
    "<think>Be brief.<final>@</final>",
    "<think>Be brief.<final>@</final></think>",
    "<think>Put it in <final> tags.</think><final>@</final>",
    "<think>Be brief.</think>\n<answer>\n@\n</answer>",
    "<final>@</final>",
    "<think>Be brief.</think>@</think>",
    "@\n<think>That was brief",
    "@ <thought>That was brief.</thought>",
    "<seed:think>Be brief.</seed:think>@",
    "[THINK]Be brief.[/THINK]@",
    "◁think▷Be brief.◁/think▷@",
    "<|channel>thought\nBe brief.<channel|>@",
    "<|START_THINKING|>Be brief.<|END_THINKING|><|START_RESPONSE|>@<|END_RESPONSE|>",
    "<|channel|>analysis<|message|>Be brief.<|end|>"
    "<|start|>assistant<|channel|>final<|message|>@<|return|>",
    "analysisBe brief.assistantfinal@",
]


@pytest.mark.parametrize("text", LEAKS)
def test_only_the_answer_is_left(text):
    assert separate(text.replace("@", ANSWER)).answer.strip() == ANSWER


@pytest.mark.parametrize("text", LEAKS)
def test_only_the_answer_is_streamed(text):
    text = text.replace("@", ANSWER)
    for end in range(12, len(text) + 1):
        shown = before_any_call(StrayReasoning().answer_so_far(text[:end]))
        assert ANSWER.startswith(shown.strip())


@pytest.mark.parametrize(
    "text",
    [
        "R1 writes its reasoning between <think> and </think> tags.",
        "<think> and </think> are the tags that it uses.",
        "<think> tags hold a model's reasoning.",
        "<think>...</think> is the usual form.",
        "It ends with </think>. Then comes the answer, in <final> tags.",
        "The closing tag is </think>",
        'Split the text at "</think>" and keep the rest.',
        "Write <thought>your idea</thought>Answer to get that.",
        "Use `</think>` or `<think>`, never both.",
        "So:\n```\n<think>Why.</think>What.\n```\nThat is all.",
        "The template is:\n<think>\nSteps.\n</think>\n\nAnswer.",
        "<response>\n<answer>42</answer>\n</response>",
        "Use <final>your answer</final> at the end.",
        '[{"attribute": "motto", "value": "Stop.</think>Go."}]',
        "- <think> opens the block\n- </think> closes it",
        "There are two.\n1. <think>: opens\n2. </think>: closes",
        "The closing tag is </think>\n\nAll after it is the answer.",
        "I think 1 < 2.",
    ],
)
def test_prose_about_tags_and_tags_in_code_are_untouched(text):
    assert separate(text).answer == text
