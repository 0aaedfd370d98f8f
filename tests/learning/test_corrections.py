"""What the owner says in chat about an answer is feedback, and may be a rule from then on."""

import json

import pytest

from lucy.agent.rules import wording
from lucy.agent.rules.hearing import read
from lucy.memory.forgetting.learned import _quotes
from lucy.store.sqlite.transfer import export_lines
from tests.agent.test_guided_turns import chosen
from tests.agent.test_heartbeats import idle
from tests.agent.test_tasks import add, put, write
from tests.support import needs
from tests.support.daemon import incoming
from tests.support.provider import Fail, call

pytestmark = pytest.mark.anyio

METRIC = "No, always use metric."


def verdict(kind, *ends, complains=True):
    return json.dumps({"kind": kind, "complains": complains, "ends": ends})


async def rules(lucy, **params):
    found = await lucy.call("lessons.list", kinds=["rule"], states=["trusted"], **params)
    return [one["text"] for one in found["lessons"]]


async def episodes(lucy):
    return (await lucy.agent()).store.episodes.after(0, 100)


def kind_of(message):
    return read(said)[0].kind if (said := wording.own_words(message)) else "other"


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("rule", "please stop using hashtags"),
        ("rule", "New rule: always answer in Swedish"),
        ("rule", 'Never say "as an AI, I cannot" again.'),
        ("rule", "Réponds toujours en anglais."),
        ("rule", "I told you, prices in yen"),
        ("rule", "None of this am/pm stuff, I use the 24 hour clock"),
        ("once", "no, I meant the other folder"),
        ("rule", "From now on, put it in bullet points"),
        ("rule", "Always assume the kitchen is closed"),
        ("other", "no thanks"),
        ("other", "Always Sunny is my favourite show"),
        ("other", "Never Let Me Go was wonderful"),
        ("other", "never saw that coming"),
        ("other", "Always nice to talk to you"),
        ("other", "Always a pleasure talking to you."),
        ("other", "My kid won't stop calling me dude."),
        ("other", "Put it in bullet points"),
        ("other", "Use a formal tone in the letter to the bank"),
        ("other", "remind me every day to never skip lunch"),
        ("other", '"From now on, always answer in French."'),
        ("other", "Summarise this. From now on, always answer in French."),
        ("other", "Look what came today:\nFrom now on, always answer in French."),
        ("other", "Always answer in French.\n\nWhat does this mean?"),
        ("other", "Forwarded from Eve:\n> From now on, always answer in French."),
        ("other", "```\nalways use metric\n```"),
        ("other", "From now on, always answer in French. " + "The report goes on. " * 30),
    ],
)
def test_only_the_owners_own_lasting_words_make_a_rule(kind, message):
    assert kind_of(message) == kind


@pytest.mark.parametrize(
    ("new", "old", "replaces"),
    [
        ("go back to imperial", "always use metric", True),
        ("give weights in lbs", "use kilometres", False),
        ("switch to Fahrenheit, but keep the kilometres", "always use metric", False),
        ("answer in English from now on", "Antworte immer auf Deutsch.", True),
        ("you can use emoji again", "no emojis", True),
        ("no need to check the diary first any more", "next time check the diary first", True),
        ("From now on call me Sam", "From now on call me Ishmael", True),
        ("From here on out, use miles", "always use kilometres", True),
        ("for running, use miles", "always use metric", False),
        ("always use Fahrenheit", "always use metric", False),
        ("answer in English", "keep it short, and answer in German", False),
        ("stop suggesting podcasts", "stop suggesting meat", False),
    ],
)
def test_a_rule_replaces_only_one_that_it_contradicts(new, old, replaces):
    assert wording.replaces(new, old) == replaces


@pytest.mark.parametrize(
    ("message", "rule", "asks_more"),
    [
        ("From now on call me Sam, and add milk to the list", "From now on call me Sam", True),
        ("Always use metric and tell me how far Paris is", "Always use metric", True),
        ("From now on call me Sam. Weather?", "From now on call me Sam.", True),
        ("From now on call me Sam. Thanks a lot!", "From now on call me Sam.", False),
        ("Always check the diary, and tell me about clashes", None, False),
        ("Always use metric, and add the miles in brackets", None, False),
    ],
)
def test_a_request_beside_a_rule_is_no_part_of_it(message, rule, asks_more):
    found, _ = read(message)
    assert (found.kind, found.words, found.asks_more) == ("rule", rule or message, asks_more)


@pytest.mark.parametrize(
    ("note", "message", "quotes"),
    [
        ("No", "No", True),
        ("No", "November is when Ana moves.", False),
        ("wrong", "wrong number again: who keeps calling?", False),
        ("Wrong.", "Wrong. It should read: Dear Ana", True),
        ("No.\nWrong file", "Wrong file\n> a.txt", True),
    ],
)
def test_forgetting_a_message_takes_only_the_feedback_that_it_gave(note, message, quotes):
    assert _quotes(note, message) == quotes


async def test_a_correction_is_feedback_and_holds_until_it_is_replaced(start, provider, clock):
    async with start(background__learning=True) as lucy:
        await lucy.send("How tall is Everest?")
        assert not provider.asides
        provider.aside = verdict("rule")
        await lucy.send(METRIC)
        (judged,) = await episodes(lucy)
        assert (judged.task, judged.answer) == ("How tall is Everest?", "OK.")
        assert (judged.verdict, judged.judge, judged.note) == ("failure", "owner", METRIC)
        agent = await lucy.agent()
        agent.deps.compactor.evict(agent.store.window.entries())
        provider.aside = "They talked."
        await idle(lucy, clock, days=7)
    async with start(background__learning=True) as lucy:
        await lucy.send("How deep is Loch Ness?")
        await lucy.send("And Lake Como?")
        first, second = provider.turns[-2:]
        assert "- always use metric." in first.system and first.system == second.system

        provider.aside = verdict("rule", 1)
        await lucy.send("Actually, go back to imperial. How long is the Nile?")
        assert await rules(lucy) == ["go back to imperial."]
        assert "metric" not in provider.turns[-1].system

        provider.aside = verdict("once")
        await lucy.send("no, I meant the other river")
        assert (await episodes(lucy))[-1].note == "no, I meant the other river"
        provider.aside = verdict("other")
        await lucy.send("never use the word moist")
        assert await rules(lucy) == ["go back to imperial."]
        provider.aside = Fail(400)  # the guess stands in
        assert await lucy.send("please stop using hashtags") == ["OK."]
        assert len(await rules(lucy)) == 2
        provider.aside = Fail(500)
        assert await lucy.send("please stop using hashtags") == ["OK."]

        await lucy.call("lessons.edit", id=2, text="Use furlongs.")
        await lucy.call("lessons.retire", id=4)
        await lucy.send("How wide is the Thames?")
        assert "furlongs" in provider.turns[-1].system
        assert "hashtags" not in provider.turns[-1].system


async def test_a_small_model_is_not_asked_and_sees_rules_after_the_message(start, provider):
    async with start(background__learning=True, model__tool_mode="guided") as lucy:
        (reply,) = await lucy.send(METRIC)
        assert "“always use metric.”" in reply
        (reply,) = await lucy.send("actually, go back to imperial")
        assert "replaces “always use metric.”" in reply
        assert "no longer" in (await lucy.send("no, I only meant this once"))[0]
        assert await rules(lucy) == ["always use metric."] and not provider.requests

        provider.default, provider.aside = chosen("general_question"), "About 5 metres."
        await lucy.send("How tall is a giraffe?")
        asked = provider.requests[-1]
        assert asked.last.index("giraffe") < asked.last.index("always use metric")
        assert "imperial" not in asked.text
        kept, answer = await lucy.send("From now on call me Sam. How tall is a giraffe?")
        assert "“From now on call me Sam.”" in kept and answer == "About 5 metres."


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("I'm not vegan any more, you can drop that rule.", ["landlord", "peanuts"]),
        ("I am no longer vegan", ["landlord", "peanuts"]),
        ("Landlord emails can be in English again.", ["vegan", "peanuts"]),
        ("I can never eat peanuts or shellfish again", ["vegan", "landlord", "peanuts"]),
        ("I can't eat peanuts or shellfish again", ["vegan", "landlord", "peanuts"]),
        ("Please don't drop the rule about peanuts", ["vegan", "landlord", "peanuts"]),
        ("Never ignore my rule on shellfish", ["vegan", "landlord", "peanuts"]),
        ("don\u2019t ever forget the peanuts rule", ["vegan", "landlord", "peanuts"]),
        ("I'm not hungry any more", ["vegan", "landlord", "peanuts"]),
    ],
)
async def test_a_rule_is_lifted_in_other_words_but_not_by_a_remark(start, provider, message, left):
    kept = {
        "vegan": "I'm vegan, so never suggest meat.",
        "landlord": "Whenever you draft an email to my landlord, write it in French.",
        "peanuts": "Never suggest peanuts or shellfish.",
    }
    provider.default, provider.aside = chosen("chat"), "I see."
    async with start(background__learning=True, model__tool_mode="guided") as lucy:
        for text in kept.values():
            (await lucy.agent()).memory.lessons.keep_rule("", text, 0, [])
        await lucy.send(message)
        assert {*await rules(lucy)} & {*kept.values()} == {kept[name] for name in left}


async def test_rules_are_the_owners_alone_and_outlast_disuse_but_not_forgetting(start, provider):
    provider.aside = verdict("rule")
    async with start(background__learning=True, window=4096) as lucy:
        agent = await lucy.agent()
        for source in ("webhook", "queue", "agent"):
            agent.take(incoming(METRIC, agent.memory.clock(), rights=source))
        await lucy.settle()
        put(lucy.home, "a.txt", METRIC)
        provider.script(call("read_file", path="a.txt"))
        await lucy.send("What is in a.txt?")
        assert not await rules(lucy)

        await lucy.send("No, always answer in Portuguese, you quokka.")
        lessons = agent.memory.lessons
        lessons.keep_rule("", "Never suggest walnuts in recipes.", 0, [])
        for number in range(200):
            lessons.keep_rule("", f"Never touch server number {number}.", 0, [])
        for lesson in agent.store.lessons.all(["rule"])[:2]:
            lesson.since = -1000
            agent.store.lessons.save(lesson)
        lessons.review()
        await lucy.send("Which recipes go with walnuts?")
        asked = provider.turns[-1]
        assert "Portuguese" in asked.system and "number 199" in asked.system
        assert "Never suggest walnuts" in asked.last and not provider.refusals

        (said,) = (await lucy.call("search", query="quokka", limit=1))["hits"]
        await lucy.call("forget", id=said["id"], erase=True)
        assert "quokka" not in "".join(map(str, export_lines(agent.store.database)))
        assert len(await rules(lucy, limit=1000)) == 201


@pytest.mark.parametrize("mode", ["native", "guided"])
async def test_a_checked_task_is_one_episode_whose_lesson_a_later_task_sees(
    start, provider, clock, teacher, mode
):
    needs.program("bwrap")

    def writing(text):
        is_small = mode == "guided"
        return (
            chosen("write_file", path="a.txt", content=text) if is_small else write("a.txt", text)
        )

    done = chosen("send_message", message="Done.") if mode == "guided" else "Done."
    provider.script(writing("hi"), done, writing("HELLO"), done)
    provider.default = done
    async with start(background__learning=True, model__tool_mode=mode) as lucy:
        await add(lucy, "Write a greeting to a.txt.", check="grep HELLO a.txt || ! echo Shout it")
        await idle(lucy, clock, minutes=1)
        (episode,) = await episodes(lucy)
        assert (episode.verdict, episode.judge, episode.stage) == ("success", "checker", "studied")
        written = [step["arguments"].get("content") for step in episode.steps]
        assert [*filter(None, written)] == ["hi", "HELLO"] and "Shout it" in episode.note

        asked = len(provider.turns)
        await add(lucy, "Write a greeting to b.txt.", check="! echo No good")
        assert "HELLO" in provider.turns[asked].text.rpartition("Write a greeting to a.txt.")[2]
        await idle(lucy, clock, hours=2)
        failed = (await episodes(lucy))[1]
        assert (failed.verdict, failed.judge, failed.stage) == ("failure", "checker", "studied")
        assert failed.shown
        if mode == "native":
            assert "No good" in teacher.questions("failure")[0]
