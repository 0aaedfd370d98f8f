"""For a small model, the daemon carries out the owner's rules on the form of a reply."""

import pytest

from lucy.agent.rules.style.reply import Style
from lucy.agent.rules.style.wishes import wishes_in
from tests.agent.test_guided_turns import chosen, schedules, tell

pytestmark = pytest.mark.anyio

METRIC, IMPERIAL = "always use metric", "imperial please"


@pytest.mark.parametrize(
    ("rule", "wishes"),
    [
        ("miles not km", {"distance": "imperial"}),
        ("I prefer km to miles", {"distance": "metric"}),
        ("switch from Fahrenheit to Celsius", {"temperature": "metric"}),
        ("Fahrenheit is gibberish to me. Don't use it.", {"temperature": "metric"}),
        ("why don't you use kilos", {"weight": "metric"}),
        ("no use kilometres", {"distance": "metric"}),
        ("no emojis and use celsius", {"emoji": "without", "temperature": "metric"}),
        ("I missed a train because of your am and pm. 24-hour only.", {"clock": "24"}),
        ("dates as YYYY-MM-DD", {"dates": "iso"}),
        ("Would you mind not ending every answer with a question?", {"questions": "without"}),
        ("no more than two sentences", {"sentences": "2"}),
    ],
)
def test_a_rule_is_read_whichever_way_round_it_is_put(rule, wishes):
    assert wishes_in([rule]) == wishes


@pytest.mark.parametrize(
    "rule",
    [
        "for running, use miles",
        "only use miles when I ask",
        "give me both Celsius and Fahrenheit",
        "you keep using miles",
        "miles? seriously? I'm in France",
        "I don't mind miles",
        "you don't have to use metric",
        "I don't understand anything but Celsius",
        "never suggest walks over 5 miles",
        "I live in Glasgow. Quote me pounds.",
        "always use C for examples, never F#",
        "always give me 24 hours notice",
        "at least three sentences",
        "don't give one sentence answers",
    ],
)
def test_a_rule_that_leaves_doubt_is_left_to_the_model(rule):
    assert wishes_in([rule]) == {}


def test_the_newest_rule_decides_and_an_exception_leaves_its_matter_to_the_model():
    assert wishes_in(["use Fahrenheit", METRIC])["temperature"] == "imperial"
    for rules in (["for running, use miles", METRIC], [METRIC, "for running, use miles"]):
        assert "distance" not in wishes_in(rules) and wishes_in(rules)["weight"] == "metric"


@pytest.mark.parametrize(
    ("rule", "written", "said"),
    [
        (METRIC, "It is 26.2 miles, at 60-70 mph.", "It is 42.2 km, at 97-113 km/h."),
        (METRIC, "It weighs 10 to 20 pounds.", "It weighs 4.5 to 9.1 kg."),
        (METRIC, "He is 5 feet 10 inches tall.", "He is 178 cm tall."),
        (METRIC, "It is between -4 and 50 degrees Fahrenheit.", "It is between -20 and 10°C."),
        (METRIC, "It is 330 metres (1,083 feet) tall.", "It is 330 metres tall."),
        (METRIC, "It boils at 212°F, or 100°C.", "It boils at 100°C."),
        (METRIC, "The Sun is 93 million miles away.", "The Sun is 150 million km away."),
        (METRIC, "It grew in 2010 to 50 miles.", "It grew in 2010 to 80 km."),
        (METRIC, "It is -4°F, or soon 9°F warmer.", "It is -20°C, or soon 5°C warmer."),
        (METRIC, "It rose by 9°F. It is 50°F.", "It rose by 9°F. It is 10°C."),
        (METRIC, "Run 5 km or 25 miles.", "Run 5 km or 40 km."),
        (METRIC, "It is 12 lb 8 oz.", "It is 5.67 kg."),
        (
            "Write dates as DD.MM.YYYY",
            "On March 4, 2027 or 2027-02-03.",
            "On 04.03.2027 or 03.02.2027.",
        ),
        (IMPERIAL, "Bake 2 kg at 180C.", "Bake 4.4 lb at 356°F."),
        (
            "24-hour times",
            "It is open 9-5pm, and at 12 a.m.",
            "It is open 09:00-17:00, and at 00:00.",
        ),
        ("24-hour times", "Come at 9 or 10 p.m. on Friday.", "Come at 21:00 or 22:00 on Friday."),
        ("use am/pm", "It runs from 09:00 to 17:30.", "It runs from 9:00 am to 5:30 pm."),
        ("day first", "It was July 20th, 1969.", "It was 20 July 1969."),
        ("use mm/dd/yyyy", "It was the 4th of July 1776.", "It was 07/04/1776."),
        ("ISO dates", "It was July 20, 1969.", "It was 1969-07-20."),
        ("no emojis or exclamation marks", "Well done! 👍🏽 5! is 120.", "Well done. 5! is 120."),
        ("one sentence max", "Dr. Who is a show. It is old.", "Dr. Who is a show."),
        ("no follow-up questions", "It is Paris. Want more? Or not?", "It is Paris."),
    ],
)
def test_a_reply_is_put_into_the_form(rule, written, said):
    assert Style([rule], "Tell me.").of_talk(written) == said


@pytest.mark.parametrize(
    ("rule", "written"),
    [
        (METRIC, "It costs 20 pounds, for seat 12F and a 55-inch screen."),
        (METRIC, "It does 30 miles per gallon, for 1 1/2 miles."),
        (METRIC, "It rose by 10°F."),
        (METRIC, "Its weight is small, and the fee is 15 pounds."),
        (METRIC, "You weigh 11 stone 4 pounds, and are 5 feet 10."),
        (METRIC, 'Play "500 miles", or run `walk 5 miles`.'),
        (IMPERIAL, "Der Rhein ist 1.233 km lang, und das ist viel."),
        ("use am/pm", "See John 13:34 at 10:30, or at 09:00 PM."),
        ("day first", "It was in July 1969, and on March 3-5."),
        ("one sentence max", "You need:\n1. Eggs.\n2. Milk."),
        ("no follow-up questions", "Which one do you mean?"),
    ],
)
def test_what_only_looks_like_another_form_stays(rule, written):
    assert Style([rule], "Tell me.").of_talk(written) == written


def test_a_rule_gives_way_to_what_the_message_asks_for():
    written = "It is 26 miles. It is hard."
    assert Style([METRIC], "How long is it in miles?").of_talk(written) == written
    assert Style(["one sentence max"], "Explain it in detail.").of_talk(written) == written


def test_the_model_is_spared_only_the_rules_that_the_daemon_carries_out_in_full():
    whole = ["I'm from Oslo, so use Celsius", "day first"]
    rules = [*whole, "No nuts. Use km.", "use more emojis", "call me Sam", "for bread, use grams"]
    assert Style(rules, "Nice day.").unsaid(may_help=False) == whole
    assert not Style(rules, "Wie ist das Wetter in der Stadt?").unsaid(may_help=False)
    assert not Style(rules, "How hot is lava?").unsaid(may_help=True)
    assert Style(rules, "What is 350 Fahrenheit in Celsius?").unsaid(may_help=True) == whole[:1]


def test_the_other_form_is_never_streamed():
    style, shown = Style([METRIC], "How far?"), []
    stream = style.stream(shown.append, style.of_talk)
    for letter in "It is 5 miles. Then it is 25 miles. That":
        stream(letter)
    assert shown == ["It is 8 km.", " Then it is 40 km."]
    for piece in ("", "No. Sorry"):
        stream(piece)
    assert shown[2:] == ["", "No."]


async def test_rules_reach_talk_memory_and_confirmations(start, provider, clock):
    async with start(background__learning=True, model__tool_mode="guided") as lucy:
        await tell(lucy, clock, "My commute is 25 miles.")
        for rule in ("miles mean nothing to me, i grew up with km", "am and pm please, always"):
            assert "from now on" in (await lucy.send(rule))[0]

        provider.default, provider.aside = chosen("general_question"), "It is 26.2 miles."
        assert await lucy.send("How long is a marathon?") == ["It is 42.2 km."]
        provider.default, provider.aside = chosen("personal_question"), "Your commute is 25 miles."
        assert await lucy.send("What is my commute?") == ["Your commute is 40 km."]

        provider.script(chosen("set_reminder", about="run 5 miles", when="every day at noon"))
        (reply,) = await lucy.send("Remind me every day at noon to run 5 miles.")
        assert "12:00 pm" in reply and reply.endswith(": run 5 miles")
        assert [one["text"] for one in await schedules(lucy)] == ["run 5 miles"]
