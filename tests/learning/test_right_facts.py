"""Subjects, dates, short answers and partial changes, with a large model and with a small one.

The scripted model gives what each kind of model gives. The rest is Lucy's own work.
"""

import json
from datetime import UTC, date, datetime, timedelta
from itertools import count

import pytest

from lucy.learning.facts.events import dated
from lucy.memory.cause import Cause
from lucy.store.rows import Entry, Fact
from tests.support.daemon import incoming
from tests.support.provider import call

pytestmark = pytest.mark.anyio


class Talk:
    def __init__(self, lucy, provider, clock, small):
        self.lucy, self.provider, self.clock, self.small = lucy, provider, clock, small
        self._keys = count()

    async def hear(self, *lines, gives=()):
        """Each line is a text, or a speaker and a text. Returns what the model was to read."""
        items = [
            {
                "fingerprint": str(next(self._keys)),
                "text": text,
                "speaker": speaker,
                "role": "assistant" if speaker == "assistant" else "user",
                "thread": "talk",
                "time": self.clock.now.isoformat(),
            }
            for line in lines
            for speaker, text in [line if isinstance(line, tuple) else ("user", line)]
        ]
        read = []

        def answer(request):
            if "lasting facts" not in request.system:
                return "[]"
            read.append(request.last)
            return json.dumps(list(gives))

        self.provider.aside = self.provider.default = answer
        await self.lucy.call("import", items=items, facts=True)
        self.clock.advance(minutes=5)
        await self.lucy.settle()
        self.provider.default = "OK."
        return "\n".join(read)

    async def tell(self, line, **values):
        gives = [{"attribute": a.replace("_", " "), "value": v} for a, v in values.items()]
        return await self.hear(line, gives=gives)

    async def current(self):
        return {f["text"] for f in (await self.lucy.call("memory.list", kinds=["fact"]))["items"]}

    async def shown_for(self, question):
        before = len(self.provider.requests)
        await self.lucy.send(question)
        return "\n".join(request.text for request in self.provider.requests[before:])

    async def use(self, tool, **arguments):
        self.provider.script(call(tool, **arguments))
        await self.lucy.send("Go.")
        return self.provider.turns[-1].results[-1]


@pytest.fixture(params=["native", "guided"])
async def talk(request, start, provider, clock):
    settings = {"background__facts": True, "model__tool_mode": request.param}
    async with start(window=8192, **settings) as lucy:
        yield Talk(lucy, provider, clock, small=request.param == "guided")


large = pytest.mark.parametrize("talk", ["native"], indirect=True)
small = pytest.mark.parametrize("talk", ["guided"], indirect=True)


def in_full(day):
    return f"{day.day} {day:%B %Y}"


async def test_ending_one_role_leaves_the_others(talk):
    await talk.tell("Sam is my partner.", partner="Sam")
    await talk.tell("Sam is no longer my emergency contact.", emergency_contact="Sam")
    await talk.tell("Sam no longer drives me to work.", driver="Sam")
    assert await talk.current() == {"user's partner: Sam"}
    await talk.tell("Sam is my emergency contact.", emergency_contact="Sam")
    mislabelled = {"partner" if talk.small else "emergency_contact": "Sam"}
    await talk.tell("Sam isn't my emergency contact any more.", **mislabelled)
    assert await talk.current() == {"user's partner: Sam"}
    await talk.tell("Sam is no longer my boyfriend.", boyfriend="Sam")
    assert await talk.current() == set()


@large
async def test_leaving_one_employer_for_another_is_one_change(talk):
    await talk.tell("I work at Acme and I keep bees.", employer="Acme")
    left = {"attribute": "employer", "value": "Acme", "ended": True}
    joined = {"attribute": "employer", "value": "Initech", "ended": False}
    await talk.hear("I've left Acme and started at Initech.", gives=[left, joined])
    assert await talk.current() == {"user's employer: Initech"}
    assert 'changed from "Acme" to "Initech"' in await talk.shown_for("Do I keep bees?")
    change = (await talk.lucy.call("memory.history"))["changes"][0]
    await talk.lucy.call("memory.undo", change=change["id"])
    assert await talk.current() == {"user's employer: Acme"}


async def test_each_speaker_has_a_sister_of_their_own(talk):
    async def says(speaker, town):
        claim = (
            {"attribute": "sister's home" if speaker == "Ana" else "home"}
            if talk.small
            else {"subject": "sister" if speaker == "Ana" else "my sister", "attribute": "home"}
        )
        await talk.hear((speaker, f"My sister lives in {town}."), gives=[claim | {"value": town}])

    await talk.tell("I live in Hull.", home="Hull")
    for speaker, town in [("Ana", "Porto"), ("Ben", "Graz"), ("user", "Oslo"), ("Ana", "Faro")]:
        await says(speaker, town)
    assert await talk.current() == {
        "user's home: Hull",
        "ana's sister's home: Faro",
        "ben's sister's home: Graz",
        "sister's home: Oslo",
    }


@large
async def test_the_same_words_from_two_speakers_in_one_batch_are_two_facts(talk):
    claim = {"subject": "tutor", "attribute": "home", "value": "Porto"}
    said = "My tutor lives in Porto."
    await talk.hear(("Cy", "Porto is lovely."), ("Ana", said), ("Ben", said), gives=[claim] * 2)
    assert await talk.current() == {"ana's tutor's home: Porto", "ben's tutor's home: Porto"}


@small
async def test_a_second_uncle_does_not_replace_the_first(talk):
    for name, town in [("Raj", "Pune"), ("Bo", "Oslo")]:
        await talk.tell(f"My uncle {name} lives in {town}.", uncle_name=name, uncle_home=town)
    assert len(await talk.current()) == 4


async def test_a_sister_that_an_earlier_release_stored_is_still_her_speaker_s(talk):
    memory = (await talk.lucy.agent()).memory
    for speaker, subject, attribute, town in [
        ("Ana", "sister", "home", "Porto"),
        ("Ben", "ben", "sister home", "Graz"),
    ]:
        said = memory.keep_message("user", f"My sister lives in {town}.", speaker=speaker)
        fact = Fact(subject=subject, attribute=attribute, value=town, message_id=said.id)
        memory.archive.add_fact(fact, town, talk.clock(), Cause("lucy", "new"))
    await talk.tell("My sister lives in Oslo.", sister_home="Oslo")
    assert await talk.current() == {"Porto", "Graz", "sister's home: Oslo"}
    for speaker in ("Ana", "Ben"):
        await talk.tell((speaker, "My sister lives in Faro."), sister_home="Faro")
    assert not {"Porto", "Graz"} & await talk.current()


async def test_an_event_gets_its_date_and_becomes_past(talk):
    today = talk.clock.now.astimezone().date()
    read = await talk.tell("Hip surgery tomorrow", plan="hip surgery tomorrow")
    assert talk.small or today.isoformat() in read
    await talk.tell("I move to Lyon tomorrow.", home="Lyon")
    event = f"user's plan: hip surgery on {in_full(today + timedelta(days=1))}"
    talk.clock.advance(days=1)
    assert await talk.current() == {event, "user's home: Lyon"}
    talk.clock.advance(days=17)
    assert await talk.current() == {"user's home: Lyon"}
    listed = (await talk.lucy.call("memory.list", kinds=["fact"], past=True))["items"]
    assert [(one["text"], one["current"]) for one in listed][1] == (event, False)
    hits = (await talk.lucy.call("search", query="hip surgery"))["hits"]
    assert event in [hit["text"] for hit in hits[:2]]
    assert all("is now past" in hit["remarks"] for hit in hits[:2])


@large
async def test_a_date_that_the_model_worked_out_is_kept(talk):
    day = talk.clock.now.date() + timedelta(days=2)
    claims = [
        {"attribute": "surgery date", "value": day.isoformat(), "message": 1},
        {"attribute": "exam", "value": "Prüfung", "date": day.isoformat()},
        {"attribute": "trip", "value": f"Rome on {day}"},
    ]
    await talk.hear("The op is the day after tomorrow.", "Prüfung übermorgen!", gives=claims)
    assert await talk.current() == {
        f"user's surgery date: {day}",
        f"user's exam: Prüfung on {in_full(day)}",
    }
    talk.clock.advance(days=4)
    assert await talk.current() == set()


async def test_an_event_can_be_moved_and_called_off(talk):
    await talk.tell("My hip surgery is tomorrow.", plan="hip surgery")
    await talk.tell("My hip surgery was postponed to 9 June.", event="hip surgery")
    assert await talk.current() == {f"user's event: hip surgery on 9 June {talk.clock.now.year}"}
    await talk.tell("My hip surgery is cancelled.", event="hip surgery")
    assert await talk.current() == set()


@pytest.mark.parametrize(
    ("said", "value", "kept", "last"),
    [
        ("My exam is on Friday", "exam", "exam on 3 March 2028", date(2028, 3, 3)),
        ("I have a scan on the 20th", "scan", "scan on 20 March 2028", date(2028, 3, 20)),
        ("My flight is on Jan 5", "flight on Jan 5", "flight on 5 January 2029", date(2029, 1, 5)),
        ("I have an exam today", "exam", "exam on 1 March 2028", date(2028, 3, 1)),
        ("I'm flying to Rome next month", "Rome", "Rome in April 2028", date(2028, 4, 30)),
        ("My trip is next week", "trip", "trip the week after 1 March 2028", date(2028, 3, 12)),
        ("Ich habe morgen eine OP", "OP", "OP on 2 March 2028", date(2028, 3, 2)),
        ("I had surgery yesterday", "surgery yesterday", "surgery on 29 February 2028", None),
        ("I had a scan on Monday", "scan", "scan", None),
        ("I bank with Morgen Brothers", "Morgen Brothers", "Morgen Brothers", None),
        ("I got a piano today", "piano", "piano", None),
        ("I start piano lessons tomorrow", "piano lessons", "piano lessons", None),
        ("My bin day is Friday", "Friday", "Friday", None),
        ("I have a meeting every Friday", "meeting", "meeting", None),
        ("Our wedding anniversary is 9 June", "9 June", "9 June", None),
        ("My exam is on 31 February", "exam", "exam", None),
    ],
)
def test_only_what_happens_once_and_is_ahead_will_be_past(said, value, kept, last):
    wednesday = datetime(2028, 3, 1, 12).astimezone()
    text, ends = dated("plan", value, said, wednesday.astimezone(UTC), None)
    assert (text, ends and ends.date() - timedelta(days=1)) == (kept, last)


def test_a_condition_outlasts_its_check_up():
    said, now = "I have a diabetes check-up tomorrow", datetime(2028, 3, 1, 12, tzinfo=UTC)
    assert dated("condition", "diabetes", said, now, None) == ("diabetes", None)
    assert dated("condition", "diabetes check-up", said, now, None)[1]


async def test_the_summariser_is_given_dates(talk):
    deps = (await talk.lucy.agent()).deps
    said = deps.memory.keep_message("user", "I have hip surgery tomorrow.")
    deps.store.window.save(Entry(role="user", text=said.text, record_id=said.id, evicted=True))
    talk.clock.advance(days=18)
    assert await deps.compactor.summarise()
    day = said.time.astimezone()
    wanted = in_full(day + timedelta(days=1)) if talk.small else f"{day.day} {day:%b %Y}"
    assert any(wanted in request.last for request in talk.provider.requests)


async def test_a_short_answer_is_read_with_its_question(talk):
    for asked, answer, attribute, value in [
        ("Noted. What's your blood type?", "O negative", "blood type", "O negative"),
        ("Sorry, what is your blood type?", "A negative", "blood type", "A negative"),
        ("Who is your GP? Can I help with more?", "That would be Dr. V", "gp", "Dr. V"),
        ("Are you allergic to penicillin?", "Yes", "allergy", "penicillin"),
    ]:
        claim = {"attribute": attribute, "value": value}
        read = await talk.hear(("assistant", asked), answer, gives=[claim])
        assert attribute[:5] in read.lower()
        assert value in read
    assert await talk.current() == {
        "user's blood type: A negative",
        "user's gp: Dr. V",
        "user's allergy: penicillin",
    }
    assert not await talk.hear(("assistant", "Anything else?"), "No")
    assert not await talk.hear(("assistant", "Where do you live?"), "thanks")
    if talk.small:
        assert not await talk.hear(("assistant", "What is your job?"), "Play jazz")
        assert not await talk.hear("Book a flight tomorrow")
        assert "Dónde" in await talk.hear(("assistant", "¿Dónde vives?"), "Madrid")


@large
async def test_a_yes_goes_with_the_question_that_is_forgotten(talk):
    claim = {"attribute": "allergy", "value": "penicillin"}
    await talk.hear(("assistant", "Are you allergic to penicillin?"), "Yes", gives=[claim])
    assert "had asked: Are you allergic" in await talk.use("conversation_search", query="allergic")
    await talk.lucy.call("forget", id=1, erase=True)
    assert await talk.current() == set()
    assert "penicillin" not in await talk.shown_for("Hello.")


@large
async def test_an_informant_s_question_is_not_read(talk):
    deps = (await talk.lucy.agent()).deps
    turn = deps.store.inbox.add(incoming("x", talk.clock(), key="k", rights="webhook"))
    turn.state = "done"
    deps.store.inbox.save(turn)
    about = {"speaker": "webhook", "event_id": turn.id, "thread": "talk"}
    deps.memory.keep_message("user", "Is your home in Mordor?", **about)
    assert not await talk.hear("Yes")


@pytest.mark.meaning
@pytest.mark.parametrize("asked", ["Who is your GP?", "I can note that. Who is your GP?"])
async def test_recall_brings_a_short_answer_with_its_question(talk, asked):
    await talk.hear("I like rye bread.", ("assistant", asked), "That would be Dr. V")
    shown = await talk.shown_for("Who is my GP?")
    (line,) = {line for line in shown.splitlines() if "Dr. V" in line}
    assert "Who is your GP?" in line


@pytest.mark.meaning
async def test_only_the_part_of_a_message_that_changed_is_shown_as_changed(talk):
    said = "I work as a nurse, and I'm allergic to penicillin."
    await talk.tell(said, job="nurse")
    await talk.tell("I'm a paramedic these days.", job="paramedic")
    shown = await talk.shown_for("Am I allergic to penicillin?")
    assert "I'm allergic to penicillin" in shown
    if talk.small:
        assert "nurse" not in shown
    else:
        assert shown.count("since changed") == 1
        assert 'job has since changed from "nurse" to "paramedic"' in shown


@large
async def test_forgetting_a_change_takes_it_out_of_the_remarks_on_the_old_message(talk):
    await talk.tell("I live in Leeds.", home="Leeds")
    await talk.tell("As you know, Leeds is where I live.", home="Leeds")
    await talk.tell("We unpacked in Cardiff.", home="Cardiff")
    result = await talk.use("conversation_search", query="Leeds")
    assert result.count('from "Leeds" to "Cardiff"') == 2
    hits = (await talk.lucy.call("search", query="unpacked"))["hits"]
    await talk.lucy.call("forget", id=hits[0]["id"], erase=True)
    assert "Cardiff" not in await talk.shown_for("Where is Leeds?")


@small
async def test_a_small_model_reads_other_languages(talk):
    for said, town in [
        ("Ich wohne in Bern.", "Bern"),
        ("Vivo en Madrid.", "Madrid"),
        ("J'habite à Lyon.", "Lyon"),
        ("Я живу в Москве.", "Москва"),
        ("我住在北京。", "北京"),
        ("أسكن في القاهرة", "القاهرة"),
        ("İzmir'de yaşıyorum.", "İzmir"),
    ]:
        await talk.tell(said, home=town)
        assert await talk.current() == {f"user's home: {town}"}
    await talk.tell("Ich wohne nicht in Wien.", home="Wien")
    await talk.tell("Meine Schwester wohnt in Graz.", home="Graz")
    await talk.tell("Ya no vivo en İzmir.", home="İzmir")
    assert await talk.current() == {"sister's home: Graz"}
    for chat in ("Weather in Zürich", "Find a café near the station", "Wo wohne ich?", "你好吗？"):
        assert not await talk.hear(chat)


@pytest.mark.parametrize(
    ("said", "attribute", "values", "kept"),
    [
        ("I live in Tromsø, near the harbour.", "home", ["Tromsø", "near the harbour"], "Tromsø"),
        ("I live in Tromsø, near the harbour.", "home", ["near the harbour"], "Tromsø"),
        ("We live in a flat in Oslo.", "home", ["a flat", "Oslo"], "Oslo"),
        ("I live in Porto, Portugal.", "home", ["Porto", "Portugal"], "Porto"),
        ("I work at Acme, in accounts.", "employer", ["Acme", "accounts"], "Acme"),
        ("I'm a nurse, on the night shift.", "job", ["nurse", "night shift"], "nurse"),
        ("I lived in Hull but now I live in York.", "home", ["Hull", "York"], "York"),
    ],
)
@small
async def test_a_detail_does_not_take_the_place_of_its_value(talk, said, attribute, values, kept):
    await talk.hear(said, gives=[{"attribute": attribute, "value": value} for value in values])
    assert await talk.current() == {f"user's {attribute}: {kept}"}


async def test_a_later_detail_is_no_move(talk):
    await talk.tell("I live in Tromsø.", home="Tromsø")
    await talk.tell("I live near the harbour.", home="near the harbour")
    assert await talk.current() == {"user's home: Tromsø"}
    await talk.tell("I have moved to the countryside.", home="the countryside")
    assert await talk.current() == {"user's home: the countryside"}


@large
async def test_the_users_events_are_listed_by_their_day(talk, clock):
    await talk.tell("I have hip surgery tomorrow.", appointment="hip surgery tomorrow")
    await talk.tell(("Ana", "I have an exam tomorrow."), exam="exam tomorrow")
    await talk.tell("I live in Hull.", home="Hull")
    events, day = (await talk.lucy.agent()).store.facts.events_between, timedelta(days=1)
    tomorrow = (clock.now + day).astimezone().date()
    surgery = (f"user's appointment: hip surgery on {in_full(tomorrow)}", tomorrow)
    assert events(clock.now, clock.now + day) == [surgery]
    assert events(clock.now, clock.now + timedelta(minutes=1)) == []
    assert events(clock.now + 2 * day, clock.now + 9 * day) == []


@small
async def test_the_place_of_a_new_job_is_an_employer(talk):
    await talk.tell("I'm a nurse.", job="nurse")
    await talk.tell("I got a job at Acme.", job="Acme")
    assert await talk.current() == {"user's job: nurse", "user's employer: Acme"}
