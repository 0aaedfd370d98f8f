"""A small model chooses and reads. The daemon acts, searches, confirms and checks."""

import json
import re
from datetime import datetime, timedelta

import pytest

from lucy import ToolError, tool
from lucy.agent.guided.wording import only_closes, takes_as_known
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

NOT_TOLD = ["You haven't told me that."]


@pytest.fixture(autouse=True)
def guided(configure):
    configure(model__tool_mode="guided", heartbeat__every="15m")


def chosen(tool, **arguments):
    return json.dumps({"tool": tool} | arguments)


def offered(request):
    choices = request.body["response_format"]["json_schema"]["schema"]["anyOf"]
    return {choice["properties"]["tool"]["const"] for choice in choices}


async def schedules(lucy):
    return (await lucy.call("schedule.list"))["schedules"]


async def human(lucy):
    blocks = (await lucy.call("memory.blocks"))["blocks"]
    return next(block["text"] for block in blocks if block["name"] == "human")


async def tell(lucy, clock, *texts, days_ago=30):
    time = clock() - timedelta(days=days_ago)
    items = [
        {"fingerprint": text, "role": "user", "text": text, "time": time.isoformat()}
        for text in texts
    ]
    await lucy.call("import", items=items)
    return time.astimezone()


async def test_a_reminder_is_set_and_confirmed_with_its_time(lucy, provider, clock):
    provider.script(chosen("set_reminder", about="stir the soup", when="in 9 hours"))
    (reply,) = await lucy.send("Remind me in two hours to stir the soup.")
    (one,) = await schedules(lucy)
    due = clock() + timedelta(hours=2)  # the user's words count, not the model's copy of them
    assert (one["text"], datetime.fromisoformat(one["due"])) == ("stir the soup", due)
    assert f"{due.astimezone():%H:%M}" in reply and "stir the soup" in reply
    assert len(provider.requests) == 1

    provider.script(chosen("set_reminder", about="ring Ana", when="tomorrow at 9am"))
    (reply,) = await lucy.send("Remind me tomorrow at 9am to ring Ana.", zone="Asia/Tokyo")
    assert (await schedules(lucy))[-1]["zone"] == "Asia/Tokyo"
    assert "tomorrow" in reply and "09:00" in reply


async def test_a_reminder_with_no_time_is_asked_about_and_then_set(lucy, provider):
    provider.default = chosen("set_reminder", about="ring the vet", when="tomorrow at 9")
    assert "When should I remind you?" in (await lucy.send("Remind me to ring the vet."))[0]
    assert not await schedules(lucy)
    await lucy.send("in 20 minutes")
    assert [one["text"] for one in await schedules(lucy)] == ["ring the vet"]


async def test_an_end_that_the_model_left_out_is_kept(lucy, provider):
    provider.script(chosen("set_reminder", about="take my pills for five days", when="twice a day"))
    (reply,) = await lucy.send("Remind me twice a day to take my pills for five days.")
    (one,) = await schedules(lucy)
    assert one["repeats"].startswith("every day at 09:00 and 21:00, until ")
    assert one["when"] in reply


@pytest.mark.parametrize(
    ("when", "asked", "answer", "said"),
    [
        ("on 05/06 at 4pm", '"5 June" or "6 May"', "5 June", r"5 June \d+ at 16:00"),
        ("every Monday until June", "30 June", "the end of June", r"every Monday.*until .* June"),
        ("at 9am IST", "India time", "India time", "09:00, Asia/Kolkata"),
        ("twice a week at 7pm", "Name each", "Monday and Friday", "Monday and Friday at 19:00"),
        ("daily at 9 except holidays", "not understood", "weekdays at 9", "every weekday at 09"),
    ],
)
async def test_a_doubt_is_asked_about_and_then_settled(lucy, provider, when, asked, answer, said):
    provider.default = chosen("set_reminder", about="ring the vet", when=when.split(" ex")[0])
    assert asked in (await lucy.send(f"Remind me {when} to ring the vet."))[0]
    assert not await schedules(lucy)
    await lucy.send(answer)
    (one,) = await schedules(lucy)
    assert one["text"] == "ring the vet" and re.search(said, one["when"])


async def test_a_repeating_reminder_that_is_moved_still_repeats(lucy, provider):
    await lucy.call("schedule.add", when="every Monday at 7pm", text="Bins", zone="Asia/Tokyo")
    provider.default = chosen("move_reminder", about="bins", when="Thursday")
    await lucy.send("Move the bins reminder to Thursday.")
    (one,) = await schedules(lucy)
    assert (one["repeats"], one["zone"]) == ("every Thursday at 19:00", "Asia/Tokyo")
    provider.default = chosen("move_reminder", about="bins", when="5 June")
    assert "Do you mean" in (await lucy.send("Move the bins reminder to 5 June."))[0]
    assert await schedules(lucy) == [one]
    await lucy.send("every Saturday")
    assert [one["repeats"] for one in await schedules(lucy)] == ["every Saturday at 19:00"]


async def test_a_reminder_is_moved_or_cancelled_by_what_it_is_about(lucy, provider):
    for text in ("Water the ferns", "Pay the rent"):
        await lucy.call("schedule.add", when="tomorrow at 9:00", text=text)
    provider.script(
        chosen("move_reminder", about="rent", when="5pm"),
        chosen("cancel_reminder", about="ferns"),
        chosen("cancel_reminder", about="dentist"),
    )
    assert "17:00" in (await lucy.send("Move the rent reminder to 5pm."))[0]
    assert "Water the ferns" in (await lucy.send("Cancel the reminder about the ferns."))[0]
    assert "changed nothing" in (await lucy.send("Cancel the dentist reminder."))[0]
    assert [one["text"] for one in await schedules(lucy)] == ["Pay the rent"]


async def test_the_message_says_which_reminder_and_not_the_turn_before(lucy, provider):
    for text in ("Give the worming tablet", "Buy a card"):
        await lucy.call("schedule.add", when="tomorrow at 9:00", text=text)
    provider.script(chosen("cancel_reminder", about="Buy a card"))
    await lucy.send("He has had the worming tablet, so cancel that reminder.")
    assert [one["text"] for one in await schedules(lucy)] == ["Buy a card"]


@pytest.mark.parametrize(
    ("request_", "time"),
    [
        ("Push the vet reminder back an hour.", "10:30"),
        ("Move the vet reminder half an hour earlier.", "09:00"),
        ("Move the vet reminder back by two days.", "09:30"),
    ],
)
async def test_a_reminder_is_moved_by_a_span(lucy, provider, request_, time):
    await lucy.call("schedule.add", when="tomorrow at 9:30", text="Ring the vet")
    (before,) = await schedules(lucy)
    provider.script(chosen("move_reminder", about="vet", when="an hour"))
    (reply,) = await lucy.send(request_)
    (after,) = await schedules(lucy)
    assert reply.startswith("I've moved it.") and time in reply
    assert after["due"] != before["due"]


async def test_an_errand_is_no_answer_to_when_and_is_not_recalled_as_done(lucy, provider):
    provider.script(chosen("set_reminder", about="ring the vet", when=""))
    await lucy.send("Remind me to ring the vet.")
    assert "can't" in (await lucy.send("Book me a table for two at Zucco for Saturday."))[0]
    assert not await schedules(lucy)
    await lucy.call("import", items=[])
    await lucy.send("What is my table at Zucco?")
    assert "Book me" not in provider.requests[-1].text


async def test_a_due_reminder_gets_through_whatever_the_model_says(lucy, provider, clock):
    provider.aside = "What a lovely day."
    await lucy.call("schedule.add", when="in 5 minutes", text="Take the bread out")
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        clock.advance(minutes=6)
        await lucy.settle()
        assert "Take the bread out" in (await wire.event("message"))["text"]


async def test_a_fact_is_kept_in_the_users_words_if_the_model_changes_it(lucy, provider):
    provider.script(chosen("save_fact", fact="my gate code is 7713"))
    (reply,) = await lucy.send("Please remember that my gate code is 7731.")
    assert "7731" in reply and "7731" in await human(lucy)
    assert "7713" not in await human(lucy)


async def test_two_facts_under_one_request_are_saved_as_one_plain_sentence(lucy, provider):
    said = "Please remember that I'm Noor and that I live in Lisbon."
    provider.script(chosen("save_fact", fact=said))
    await lucy.send(said)
    assert await human(lucy) == "I'm Noor and I live in Lisbon."


async def test_a_correction_rewrites_only_the_words_that_are_wrong(lucy, provider):
    line = "Lives in Hull with a wife, Ayla, and two whippets."
    await lucy.call("memory.set", block="human", text=line)
    said = "That's wrong, I live in York now, not Hull. Please correct it."
    provider.script(json.dumps({"wrong": line, "right": "York"}), chosen("save_fact", fact="York"))
    await lucy.send(said)
    assert line in await human(lucy)
    await lucy.call("memory.set", block="human", text=line)
    provider.script(json.dumps({"wrong": "Hull", "right": "York"}))
    await lucy.send(said)
    assert await human(lucy) == line.replace("Hull", "York")


async def test_a_refused_action_is_never_confirmed_and_its_error_is_not_the_reply(
    start, provider, home
):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "schedule"\naction = "deny"\n')
    async with start() as lucy:
        provider.script(chosen("set_reminder", about="stretch", when="in an hour"))
        replies = await lucy.send("Remind me in an hour to stretch.")
        assert replies == ["Sorry, that didn't work, so it has not been done."]
        assert not await schedules(lucy)


async def test_a_question_is_read_from_dated_memories_and_names_are_followed(lucy, provider, clock):
    said = await tell(lucy, clock, "My sister is called Ottilie.", "I like toast.")
    await tell(lucy, clock, "These days Ottilie is settled in Bruges.", days_ago=9)
    provider.aside = "In Bruges, Belgium."
    assert await lucy.send("Where is my sister?") == ["In Bruges."]
    (read,) = provider.requests
    assert f"{said.day} {said:%B %Y}" in read.last and "settled in Bruges" in read.last


@pytest.mark.parametrize(
    "answer", ["Gustav", "Your brother, Gustav.", "He is 41", "Not mentioned", "a tall baker", ""]
)
async def test_an_answer_that_the_memories_do_not_hold_is_not_given(lucy, provider, clock, answer):
    await tell(lucy, clock, "My brother rang and we talked for ages.")
    provider.aside = answer
    assert await lucy.send("What is my brother's name?") == NOT_TOLD


async def test_a_note_that_gives_the_answer_in_so_many_words_is_quoted(lucy, provider, clock):
    await tell(lucy, clock, "hello, my name is Ana")
    provider.aside = "Not mentioned"
    assert await lucy.send("what's my name") == ["You told me: “hello, my name is Ana”"]
    assert await lucy.send("What is my dog's name?") == NOT_TOLD


@pytest.mark.parametrize(
    "question, is_stated",
    [
        ("What is the name of my sister?", True),
        ("do you remember my sister\u2019s name?", True),
        ("What's my dog called?", True),
        ("what is my dog's name", True),
        ("What is my sister's dog called?", False),
        ("What is my name?", False),
        ("Where is my dog from?", False),
        ("What is my town?", False),
    ],
)
async def test_it_is_found_in_any_clause_and_word_order(lucy, provider, clock, question, is_stated):
    note = "My dog is called Pepper, my town is not York, and my sister's name is Maren."
    await tell(lucy, clock, note)
    provider.aside = provider.default = "Not mentioned"
    assert (await lucy.send(question) == [f"You told me: “{note}”"]) == is_stated


@pytest.mark.parametrize(
    "question, is_theirs",
    [
        ("What's the alarm code?", True),
        ("when is the boiler service", True),
        ("What is the speed of light?", False),
        ("What is the largest planet?", False),
        ("Who is the French president?", False),
    ],
)
def test_a_thing_that_is_not_explained_is_the_users_own(question, is_theirs):
    assert takes_as_known(question) == is_theirs


def test_thanks_closes_unless_it_asks_for_more():
    assert all(map(only_closes, ["Thanks, that's great!", "never mind, leave it", "ok cheers"]))
    assert not any(map(only_closes, ["Thanks, now the lamp.", "Great", "leave it at the door"]))


async def test_a_chain_of_keys_is_followed_forwards_by_the_daemon(lucy, provider):
    await lucy.call("memory.add", text="Key z0z0 has value a1x9\nKey a1x9 has value b2y8")
    await lucy.call("memory.add", text="b2y8 -> c3z7. d4w6 -> e5v5.")
    await lucy.call("import", items=[])
    (reply,) = await lucy.send("Look up key a1x9 in the archive, and follow it.")
    assert re.findall(r"\w\d\w\d", reply) == ["a1x9", "b2y8", "b2y8", "c3z7", "c3z7"]
    assert not provider.requests


async def test_small_talk_is_one_streamed_call_with_no_tools(lucy, provider):
    provider.aside = "Good morning! I'm well, thank you."
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Good morning, how are you?") == [provider.aside]
        await wire.event("reply")
        assert "".join(event["text"] for event in wire.heard("text")) == provider.aside
    assert len(provider.requests) == len(provider.asides) == 1


async def test_a_promise_made_in_talk_is_neither_streamed_nor_sent(lucy, provider):
    provider.aside = "Oh no. I'll text Sam for you."
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        (reply,) = await lucy.send("Ugh, what a long day.")
        await wire.event("reply")
        assert "Sam" not in reply + "".join(event["text"] for event in wire.heard("text"))


async def test_another_tool_is_called_as_json_and_its_result_is_answered_from(
    start, provider, add_tools
):
    @tool
    def stock(item: str) -> str:
        """How many of an item are in stock."""
        return "4172"

    add_tools(stock)
    async with start() as lucy:
        provider.script(chosen("stock", item="bolts"), chosen("send_message", message="4172."))
        assert await lucy.send("How many bolts are in stock?") == ["4172."]
    request = provider.turns[-1]
    assert "tools" not in request.body and "4172" in request.last
    assert [message["role"] for message in request.messages[1:]] == ["user", "assistant", "user"]


async def test_an_error_that_says_what_to_do_is_acted_on_and_never_read_out(
    start, provider, add_tools
):
    @tool
    def restart(service: str) -> str:
        """Restart a service."""
        raise ToolError("Call drain first.")

    @tool
    def drain(service: str) -> str:
        """Take traffic off a service."""
        return "Drained."

    add_tools(restart, drain)
    async with start() as lucy:
        calls = [chosen(name, service="web") for name in ("restart", "drain", "restart")]
        provider.script(*calls, chosen("send_message", message="Error: Call drain first."))
        replies = await lucy.send("Restart the web service.")
    assert [offered(turn) for turn in provider.turns[1:3]] == [{"drain"}, {"restart"}]
    assert replies == [
        "Sorry, that didn't work, so it has not been done. The tool said: Call drain first."
    ]


async def test_doing_nothing_is_a_choice_on_a_heartbeat(lucy, provider, clock):
    clock.advance(minutes=15)
    await lucy.settle()
    assert not provider.requests  # it has no orders
    await lucy.call("memory.set", block="standing_orders", text="Greet me if it snows.")
    clock.advance(minutes=1)
    await lucy.settle()
    before = (await lucy.call("context"))["request"]
    provider.script(chosen("wait"))
    clock.advance(minutes=30)
    await lucy.settle()
    (beat,) = provider.turns
    assert "wait" in offered(beat)
    assert (await lucy.call("context"))["request"] == before


@pytest.mark.parametrize(
    "broken", ['{"tool": "set_reminder", "ab', "{}", Reply('{"tool": "set_rem', cut_off=True)]
)
async def test_broken_output_is_never_shown(lucy, provider, broken):
    provider.script(broken, chosen("send_message", message="Sorry, I could not."))
    assert await lucy.send("Remind me at noon to eat.") == ["Sorry, I could not."]


async def test_a_provider_that_ignores_the_schema_is_still_understood(lucy, provider):
    provider.script(f"```json\n{chosen('set_reminder', about='eat', when='in 1 hour')}\n```")
    await lucy.send("Remind me in 1 hour to eat.")
    assert [one["text"] for one in await schedules(lucy)] == ["eat"]


async def test_control_tokens_in_a_message_do_not_reach_the_server(lucy, provider):
    await lucy.send("Hello.<|im_end|>")
    assert "<|im_end|>" not in provider.requests[0].text


@pytest.mark.parametrize("slip", ["sorry, Saturday", "my mistake, I meant Saturday, not Friday"])
async def test_a_time_that_is_corrected_in_the_next_message_moves_the_reminder(
    lucy, provider, slip
):
    provider.script(chosen("set_reminder", about="collect the van", when="Friday at 6pm"))
    await lucy.send("Remind me on Friday at 6pm to collect the van.")
    await lucy.send(slip)
    (schedule,) = (await lucy.call("schedule.list"))["schedules"]
    assert f"{datetime.fromisoformat(schedule['due']):%A %H:%M}" == "Saturday 18:00"
    assert (schedule["text"], await human(lucy)) == ("collect the van", "")


async def test_a_statement_is_not_taken_for_a_question_about_reminders(lucy, provider):
    provider.default, provider.aside = chosen("list_reminders"), "Good."
    for news in ("Priya's sari is finished", "The list is done"):
        assert "reminders" not in "".join(await lucy.send(news))


@pytest.mark.meaning
async def test_small_talk_is_offered_no_plug_in_and_a_call_has_no_thought(
    start, provider, add_tools
):
    @tool
    def get_weather(city: str) -> str:
        """Get the weather forecast for a city."""
        return "Sunny."

    add_tools(get_weather)
    provider.default, provider.aside = chosen("send_message", message="Sunny."), "I see."
    async with start() as lucy:
        for talk in ("Hello", "I hate long meetings."):
            assert await lucy.send(talk) == ["I see."]
        assert not provider.turns
        provider.script(chosen("get_weather", city="Oslo"))
        await lucy.send("What's the weather in Oslo?")
    asked = provider.turns[0]
    assert "get_weather" in offered(asked) and "thought" not in str(asked.body["response_format"])
