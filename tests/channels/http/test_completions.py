"""The OpenAI-compatible routes, through OpenAI's own client."""

import anyio
import openai
import pytest

from tests.support.daemon import until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(url, token):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=token, max_retries=0) as client:
        yield client


def history(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)]


async def ask(client, messages, model="main", stream=False, **options):
    answer = await client.chat.completions.create(
        model=model, messages=messages, stream=stream, **options
    )
    if not stream:
        return answer.choices[0].message.content
    return "".join([chunk.choices[0].delta.content or "" async for chunk in answer])


async def test_each_agent_is_a_model_and_no_other_is(lucy, client):
    await lucy.call("agents.create", agent="work")
    assert [model.id async for model in client.models.list()] == ["main", "work"]
    assert (await client.models.retrieve("Work")).id == "work"
    for name in ("wrok", "openai/gpt-5"):
        with pytest.raises(openai.NotFoundError) as refused:
            await ask(client, history("Hi."), name)
        assert refused.value.code == "model_not_found"
    assert lucy.home.agents() == ["main", "work"]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_resent_history_is_stored_once(lucy, client, provider, said, stream):
    provider.script("One.", "Two.", "Three.")
    texts, system = [], [{"role": "system", "content": "You are a pirate."}]
    for text in ("Yes.", "Go on.", "Yes."):
        texts += [text, await ask(client, system + history(*texts, text), stream=stream)]
    assert await ask(client, history(*texts[:-1]), stream=stream) == "Three."
    assert await said(lucy) == texts == ["Yes.", "One.", "Go on.", "Two.", "Yes.", "Three."]
    assert len(provider.turns) == 3
    assert "pirate" not in provider.turns[-1].text


async def test_the_same_opening_or_a_much_later_repeat_is_asked_afresh(
    lucy, client, provider, clock
):
    provider.script("Four.", "Six.", "Two.", "One.")
    assert [await ask(client, history("Roll a die.")) for _ in range(2)] == ["Four.", "Six."]
    again = history("Roll a die.", "Six.", "Again.")
    assert await ask(client, again) == "Two."
    clock.advance(hours=2)
    assert await ask(client, again) == "One."


async def test_a_stream_arrives_before_the_turn_ends_and_ends_as_openai_s_does(
    lucy, client, provider
):
    first = Reply("Let me look that up.\n", calls=[call("conversation_search", query="cats")])
    provider.script(first, Reply("Nothing about cats.", hang=True))
    stream = await client.chat.completions.create(
        model="main", messages=history("Cats?"), stream=True, stream_options={"include_usage": True}
    )
    chunks = [await anext(stream)]
    await until(lambda: len(provider.turns) == 2)
    provider.release()
    *chunks, last, usage = chunks + [chunk async for chunk in stream]
    text = "".join(chunk.choices[0].delta.content for chunk in chunks)
    assert text.split() == ["Let", "me", "look", "that", "up.", "Nothing", "about", "cats."]
    assert (chunks[0].choices[0].delta.role, last.choices[0].finish_reason) == ("assistant", "stop")
    assert usage.usage.completion_tokens > 0


@pytest.mark.parametrize("stream", [False, True])
async def test_an_outage_keeps_the_message_and_a_retry_gets_its_reply(
    lucy, client, provider, said, stream
):
    provider.outage = Fail(401)
    with pytest.raises(openai.InternalServerError) as refused:
        await ask(client, history("Hello?"), stream=stream)
    assert (refused.value.status_code, refused.value.code) == (503, "queued")
    provider.outage = None
    assert await ask(client, history("Hello?"), stream=stream) == "OK."
    assert await said(lucy) == ["Hello?", "OK."]


async def test_unanswered_messages_are_joined_unless_already_taken(lucy, client, provider, said):
    one, two, three = ({"role": "user", "content": text} for text in ("One.", "Two.", "Three."))
    provider.outage = Fail(401)
    with pytest.raises(openai.InternalServerError):
        await ask(client, [one])
    provider.outage = None
    await ask(client, [one, two, three | {"content": [{"type": "text", "text": "Three."}]}])
    assert await said(lucy) == ["One.", "OK.", "Two.\n\nThree.", "OK."]


async def test_a_stream_that_breaks_off_is_an_error_to_its_client(lucy, client, provider):
    provider.script(Reply("I was about to", calls=[call("list_schedules")]), Fail(401))
    with pytest.raises(openai.APIError, match="is kept"):
        await ask(client, history("Hello?"), stream=True)


@pytest.mark.parametrize("stream", [False, True])
async def test_the_reply_to_a_client_that_left_waits_for_the_owner(lucy, client, provider, stream):
    # With two steps, the first finds the client gone while the turn has more to say.
    first = Reply("Let me look.", calls=[call("list_schedules")], hang=True)
    provider.script(first, "Sorry for the wait.")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ask, client, history("Hello?"), "main", stream)
        await until(lambda: provider.turns)
        tasks.cancel_scope.cancel()
    await anyio.sleep(0.2)
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        provider.release()
        assert (await wire.event("message"))["text"] == "Let me look."
        assert (await wire.event("message", 2))["text"] == "Sorry for the wait."
    assert len(provider.turns) == 2


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "must be the user's"),
        (history("Hi.", "Hello."), "must be the user's"),
        (history(" "), "blank"),
        (history([{"type": "image_url", "image_url": {"url": "data:,"}}]), "as a data URL"),
        ([{"content": "Hi."}], "messages.0.role"),
    ],
)
async def test_a_request_that_cannot_be_answered_says_why(lucy, client, said, messages, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        await ask(client, messages, stream=True)
    assert await said(lucy) == []


async def test_a_request_repeated_in_mid_reply_gets_it_whole(lucy, client, provider):
    story = "Once upon a time there was a rather long story about a cat."
    provider.script(Reply(story, pause=0.2))
    first = await client.chat.completions.create(
        model="main", messages=history("A story?"), stream=True
    )
    await anext(first)
    retry = {"x-stainless-retry-count": "1"}
    assert await ask(client, history("A story?"), stream=True, extra_headers=retry) == story
    assert len(provider.turns) == 1
    await first.close()


async def test_a_request_cut_short_by_a_stop_is_told_to_try_again(url, start, client, provider):
    async def refused():
        with pytest.raises(openai.InternalServerError, match="stopping"):
            await ask(client, history("Hello?"))

    provider.script(Reply("Late.", hang=True))
    async with anyio.create_task_group() as tasks, start():
        tasks.start_soon(refused)
        await until(lambda: provider.turns)


async def test_a_fallback_in_mid_stream_gives_one_clean_reply(url, start, client, provider):
    provider.script(Reply("It is very nearly, I would say, ", dropped=True, pause=0.4), "Noon.")
    async with start(model__fallbacks="openai/spare"):
        assert await ask(client, history("The time?"), stream=True) == "Noon."


async def test_reasoning_with_no_opening_tag_is_not_streamed(lucy, client, provider):
    provider.script("Nine, I believe.</think>At nine.")
    assert await ask(client, history("When?"), stream=True) == "At nine."


async def test_a_slow_reply_is_streamed_while_it_is_written(lucy, client, provider, said):
    provider.script(Reply("Once upon a time. " * 100, piece=8, pause=0.5))
    stream = await client.chat.completions.create(
        model="main", messages=history("A story?"), stream=True
    )
    while not (await anext(stream)).choices[0].delta.content:
        pass
    assert await said(lucy) == ["A story?"]
    provider.release()
    await stream.close()


async def test_two_chats_that_open_alike_at_once_get_a_turn_each(lucy, client, provider):
    provider.script(Reply("Four.", hang=True), "Six.")
    inbox, answers = (await lucy.agent()).deps.store.inbox, set()

    async def roll():
        answers.add(await ask(client, history("Roll a die.")))

    async with anyio.create_task_group() as tasks:
        for _ in range(2):
            tasks.start_soon(roll)
        await until(lambda: inbox.count("pending") == 2 and provider.turns)
        provider.release()
    assert answers == {"Four.", "Six."}


async def test_a_new_chat_does_not_get_the_reply_that_another_never_took(
    lucy, client, provider, clock
):
    provider.outage = Fail(401)
    with pytest.raises(openai.InternalServerError):
        await ask(client, history("Roll a die."))
    provider.outage = None
    provider.script("Four.", "Six.")
    clock.advance(minutes=1)
    await lucy.settle()
    assert await ask(client, history("Roll a die.")) == "Six."


async def test_two_chats_that_go_on_alike_are_both_heard(lucy, client, provider):
    provider.script("Hello.", "Hello.", "Four.", "Six.")
    for _ in range(2):
        await ask(client, history("Hi."))
    again = history("Hi.", "Hello.", "Roll a die.")
    assert [await ask(client, again) for _ in range(3)] == ["Four.", "Six.", "Six."]


async def test_what_was_refused_in_a_history_is_passed_over(lucy, client, said):
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    refused = [[image], " ", "x" * 2_000_001, [{"type": "text", "text": "My cat."}, image]]
    messages = [{"role": "user", "content": content} for content in [*refused, "Never mind."]]
    assert await ask(client, messages) == "OK."
    assert await said(lucy) == ["My cat.\n\nNever mind.", "OK."]


async def test_a_front_end_s_own_requests_are_answered_and_not_remembered(
    lucy, client, provider, said
):
    chat = "### Chat History:\n<chat_history>\nUSER: <context> quince\n</chat_history>"
    tools = "Available Tools: []\n\nYour task is to choose and return the correct tool(s) from it."
    asides = [
        history(f"### Task:\nGenerate a title.\n{chat}"),
        history(f"### Task:\nSuggest follow-ups.\n{chat}{' and more' * 20_000}"),
        history("Provide a concise, 5-word-or-less title for this: quince"),
        history("quince", "Yes.", "Please generate a four to five word title for it."),
        [{"role": "system", "content": tools}, *history("Query: quince")],
    ]
    for number, messages in enumerate(asides):
        assert await ask(client, messages, stream=bool(number % 2)) == provider.aside
        assert "quince" in provider.requests[-1].last
    assert await said(lucy) == await lucy.search("quince") == provider.refusals == []
    assert {row["purpose"] for row in (await lucy.call("usage"))["usage"]} == {"aside"}

    question = "### Task:\nRespond to the query.\n<context><chat_history></context>\nIs it ripe?"
    await ask(client, history(question))
    assert (await said(lucy))[0] == question


async def test_a_front_ends_history_does_not_bring_back_what_was_forgotten(lucy, client, said):
    chat = history("Hi.", "OK.", "I am Quillon.")
    await ask(client, chat)
    await lucy.call("forget", text="Quillon", erase=True)
    with pytest.raises(openai.BadRequestError, match="forgotten"):
        await ask(client, chat)
    await ask(client, chat := chat + history("Well?"))
    chat += [{"role": "assistant", "content": "OK."}, *history("/forget Quillon")]
    with pytest.raises(openai.BadRequestError, match="lucy forget"):
        await ask(client, chat)
    await ask(client, chat + history("Bye."))
    assert (await said(lucy))[::2] == ["Well?", "Bye."]


async def test_files_come_in_inline_and_go_back_so_and_no_address_is_fetched(
    lucy, client, provider
):
    remote = {"type": "image_url", "image_url": {"url": f"{provider.url}/cat.png"}}
    with pytest.raises(openai.BadRequestError, match="fetches no address"):
        await ask(client, history([remote]))

    inline = {"filename": "notes", "file_data": "data:text/plain;base64,UXVpbmNlIGplbGx5Lg=="}
    picture = {"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lGODlh"}}
    provider.script(call("use_tool", name="send_file", arguments={"path": "received/000001.txt"}))
    messages = history([{"type": "file", "file": inline}, picture])
    answer = await client.chat.completions.create(model="main", messages=messages)
    said = answer.choices[0].message
    assert "Quince jelly." in provider.turns[0].last and "kept picture.gif" in said.content
    assert said.files == [inline | {"filename": "notes.txt"}]

    later = [*messages, {"role": "assistant", "content": said.content}, *history("Thanks.")]
    assert await ask(client, later) == "OK."
    assert len((await lucy.agent()).store.files.received()) == 2
