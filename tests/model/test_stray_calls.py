import pytest

from lucy.model.stray_calls import before_any_call, recover_call

TOOLS = {"send_message"}
CALL = '{"name": "send_message", "arguments": {"message": "Hi"}}'
WRITTEN = [
    CALL,
    f"```json\n{CALL}\n```",
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"[TOOL_CALLS][{CALL}]",
    f'{{"type": "function", "function": {CALL}}}',
    '{"name": "send_message", "parameters": {"message": "Hi"}}',
    '{"tool": "send_message", "message": "Hi"}',
    'send_message({"message": "Hi"})',
    'send_message(message="Hi")',
]


@pytest.mark.parametrize("text", WRITTEN)
def test_a_call_written_as_text_is_recovered(text):
    prose, call = recover_call(text, TOOLS)
    assert (prose, call.name, call.parsed()) == ("", "send_message", {"message": "Hi"})


@pytest.mark.parametrize("text", WRITTEN)
def test_no_part_of_it_is_streamed(text):
    assert {before_any_call(text[:end]) for end in range(len(text) + 1)} == {""}


def test_prose_before_a_call_is_kept():
    prose, call = recover_call(f"One moment.\n{CALL}", TOOLS)
    assert (prose, call.name) == ("One moment.", "send_message")


@pytest.mark.parametrize("text", ['Try {"name": "Ann"}.', "print(1)", "I use send_message a lot."])
def test_text_that_calls_no_tool_is_left_alone(text):
    assert recover_call(text, TOOLS) == (text, None)


@pytest.mark.parametrize("arguments", ["message=open('x')", "'Hi'", "message={1}", "((("])
def test_arguments_that_are_not_plain_values_are_not_evaluated(arguments):
    _, call = recover_call(f"send_message({arguments})", TOOLS)
    assert call.parsed() is None
