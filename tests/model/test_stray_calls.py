import pytest

from lucy.model.dialects.stray_calls import before_any_call, recover_calls
from lucy.model.messages import ToolSpec

PROPERTIES = {"message": {"type": "string"}, "page": {"anyOf": [{"type": "integer"}, False]}}
TOOLS = [ToolSpec("send_message", "", {"type": "object", "properties": PROPERTIES})]
INVOKE = '<invoke name="send_message">\n<parameter name="message">Hi</parameter>\n</invoke>'
DSML = (
    '<|DSML|tool_calls>\n<|DSML|invoke name="send_message">\n'
    '<|DSML|parameter name="message" string="true">Hi</|DSML|parameter>\n'
    "</|DSML|invoke>\n</|DSML|tool_calls>"
)
HI = '{"message": "Hi"}'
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
    '[send_message(message="Hi")]',
    '```tool_code\nsend_message(message="Hi")\n```',
    '{"arguments": {"message": "Hi"}, "name": "send_message"}',
    INVOKE,
    INVOKE.replace("invoke name=", "invoke  name = "),
    INVOKE.removesuffix("</invoke>"),
    f"<function_calls>\n{INVOKE}\n</function_calls>",
    f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    f"```xml\n{INVOKE}\n```",
    *(DSML.replace("|", bar) for bar in ("|", "｜", "｜｜", "‖")),
    f'<｜DSML｜invoke name="send_message">{HI}</｜DSML｜invoke>',
    "<tool_call>\n<function=send_message>\n<parameter=message>\nHi\n</parameter>\n</function>",
    f"<function=send_message>{HI}</function>",
    "<tool_call>send_message\n<arg_key>message</arg_key><arg_value>Hi</arg_value></tool_call>",
    "<invoke><tool_name>send_message</tool_name><parameters><message>Hi</message></parameters>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>send_message<｜tool▁sep｜>{HI}<｜tool▁call▁end｜>",
    f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>send_message\n```json\n{HI}\n```",
    f"<|tool_call_begin|>functions.send_message:0<|tool_call_argument_begin|>{HI}",
    f"[TOOL_CALLS]send_message[ARGS]{HI}",
    f"<|channel|>commentary to=functions.send_message <|constrain|>json<|message|>{HI}<|call|>",
    f"<|python_tag|>{CALL}",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_a_call_written_as_text_is_recovered(text):
    prose, (call,) = recover_calls(text, TOOLS)
    assert (prose, call.name, call.parsed()) == ("", "send_message", {"message": "Hi"})


@pytest.mark.parametrize("text", WRITTEN)
def test_no_part_of_it_is_streamed(text):
    assert {before_any_call(text[:end]) for end in range(len(text) + 1)} == {""}


@pytest.mark.parametrize("written", [CALL, INVOKE, DSML, f"<tool_call>{CALL}</tool_call>"])
def test_prose_before_several_calls_is_kept(written):
    text = f"One moment.\n{written}\n{written.replace('Hi', 'Bye')}"
    prose, calls = recover_calls(text, TOOLS)
    assert (prose, [call.parsed()["message"] for call in calls]) == ("One moment.", ["Hi", "Bye"])
    assert all("One moment.\n".startswith(before_any_call(text[:n])) for n in range(len(text)))


def test_the_schema_says_whether_a_tagged_value_is_text():
    text = INVOKE.replace("Hi</parameter>", '42</parameter><parameter name="page">2</parameter>')
    assert recover_calls(text, TOOLS)[1][0].parsed() == {"message": "42", "page": 2}


@pytest.mark.parametrize(
    "text",
    [
        INVOKE[:-23],
        DSML[:40],
        "<tool_call>\nSay hi</tool_call>",
        '<|tool_call>call:send_message{message:<|"|>Hi<|"|>}<tool_call|>',
        '<|tool_call_start|>[send_message(message="Hi")]<|tool_call_end|>',
    ],
)
def test_a_broken_call_is_neither_shown_nor_run(text):
    prose, (call,) = recover_calls(text, TOOLS)
    assert (prose, call.parsed()) == ("", None)


@pytest.mark.parametrize(
    "text",
    [
        'Try {"name": "Ann"}.',
        "print(1)",
        "I use send_message a lot.",
        "Qwen wraps each call in <tool_call> tags.",
        'A call begins with `<invoke name="send_message">` there.',
        'The <invoke name="send_message"> tag begins a call.',
        f"It looks like this:\n```xml\n{INVOKE}\n```",
    ],
)
def test_text_that_calls_no_tool_is_left_alone(text):
    assert recover_calls(text, TOOLS) == (text, ())


@pytest.mark.parametrize("arguments", ["message=open('x')", "'Hi'", "message={1}", "((("])
def test_arguments_that_are_not_plain_values_are_not_evaluated(arguments):
    _, (call,) = recover_calls(f"send_message({arguments})", TOOLS)
    assert call.parsed() is None
