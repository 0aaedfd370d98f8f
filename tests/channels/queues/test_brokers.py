"""What every broker must do, against the real servers."""

import pytest

from lucy.channels.queues import mqtt, rabbitmq
from lucy.channels.queues.broker import check
from lucy.errors import LucyError, StorageError
from lucy.service.queue_intake import QueueIntake
from lucy.settings.queues import QueueSettings
from lucy.store.sqlite.inbox import Inbox
from tests.support.brokers import PASSWORD, attach
from tests.support.daemon import until
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


def only(kind):
    return pytest.mark.parametrize("queue", [kind], indirect=True)


async def subscribe_once(queue, start):
    """An MQTT broker keeps nothing for a subscriber that it has never seen."""
    if queue.kind == "mqtt":
        async with start() as lucy:
            await queue.problem(lucy)


async def test_the_backlog_is_answered_in_order_and_a_repeated_id_makes_no_turn(
    queue, start, provider
):
    await subscribe_once(queue, start)
    await queue.put({"text": "one", "id": "a"}, {"text": "one", "id": "a"}, "yes", "yes")
    async with start():
        await queue.replies(3)
    await queue.put({"text": "naïve ☕", "id": "b"})
    async with start():
        answers = await queue.answers(4)
    assert list(dict.fromkeys(a for a in answers if a[0] in ("a", "b"))) == [
        ("a", "Heard one"),
        ("b", "Heard naïve ☕"),
    ]
    assert [text for _, text in answers[:3]] == ["Heard one", "Heard yes", "Heard yes"]


async def test_a_delivery_is_not_acknowledged_until_it_is_on_disk(
    queue, start, provider, monkeypatch
):
    save, failures = Inbox.add, []

    def failing_once(inbox, event):
        if not failures:
            failures.append(event)
            raise StorageError("The disk is full.")
        return save(inbox, event)

    monkeypatch.setattr(Inbox, "add", failing_once)
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put("precious")
        assert [reply["text"] for reply in await queue.replies(1)] == ["Heard precious"]
    assert len(failures) == len(provider.turns) == 1


async def test_a_redelivery_makes_no_second_turn_even_without_an_id(
    queue, start, provider, monkeypatch
):
    admit, admitted = QueueIntake.admit, []

    async def dying_before_the_first_acknowledgement(*arguments):
        admitted.append(await admit(*arguments))
        if len(admitted) == 1:
            raise ConnectionError
        return admitted[-1]

    monkeypatch.setattr(QueueIntake, "admit", dying_before_the_first_acknowledgement)
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put("again", "again", "last")
        await until(lambda: any(turn.last.endswith("last") for turn in provider.turns))
    assert len(admitted) == 4
    assert [turn.last.splitlines()[-1] for turn in provider.turns] == ["again", "again", "last"]


@pytest.mark.parametrize("queue", ["rabbitmq", "mqtt"], indirect=True)
async def test_an_identical_next_message_outlives_a_break_just_after_an_acknowledgement(
    queue, start, provider, monkeypatch
):
    broker = {"rabbitmq": rabbitmq.Rabbit, "mqtt": mqtt.Session}[queue.kind]
    receive, broken = broker.receive, []

    async def breaking_once_the_next_is_sent(self):
        delivery, acknowledge = await receive(self)

        async def acknowledge_and_break():
            await acknowledge()
            broken.append(await receive(self))
            raise ConnectionError

        return delivery, acknowledge if broken else acknowledge_and_break

    monkeypatch.setattr(broker, "receive", breaking_once_the_next_is_sent)
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put("again", "again", "last")
        await until(lambda: any(turn.last.endswith("last") for turn in provider.turns))
    assert [turn.last.splitlines()[-1] for turn in provider.turns] == ["again", "again", "last"]


async def test_it_starts_while_the_broker_is_down_and_keeps_replies_through_an_outage(
    queue, start, provider
):
    provider.script(Reply("Late.", hang=True))
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put({"text": "slow", "id": "1"})
        await until(lambda: provider.turns)
        queue.server.stop()
        provider.release()
        await queue.problem(lucy, bool)
        await lucy.settle()
        assert (await lucy.status())["unsent"] == 1
    async with start() as lucy:
        assert await lucy.send("hello") == ["Heard hello"]
        problem = await queue.problem(lucy, lambda problem: "Cannot use" in problem)
        assert "Check that it is running" in problem
        queue.server.start()
        await queue.problem(lucy)
        await queue.put({"text": "after", "id": "2"})
        assert await queue.answers(2) == [("1", "Late."), ("2", "Heard after")]


async def test_it_stops_pulling_when_the_inbox_is_deep(queue, start, provider):
    queue.attach(max_pending=3)
    provider.script(Reply("Heard 0", hang=True))
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put(*map(str, range(8)))
        inbox = (await lucy.agent()).deps.store.inbox
        await until(lambda: provider.turns and inbox.count("pending") == 3)
        await queue.server.got(queue.reply_to)  # time enough to pull another
        assert inbox.count("pending") == 3
        provider.release()
        assert [text for _, text in await queue.answers(8)] == [f"Heard {n}" for n in range(8)]


async def test_poison_is_parked_and_the_queue_moves_on(queue, start):
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.put(b"caf\xe9", " ", {"text": "fine", "id": "ok"})
        assert await queue.answers(1) == [("ok", "Heard fine")]
        first, second = (await lucy.call("inbox.list"))["events"]
    assert (first["state"], first["error"]) == ("parked", "It is not UTF-8 text.")
    assert "caf\\xe9" in first["text"]
    assert second["error"] == "Its text is blank."


async def test_tls_with_a_client_certificate_and_a_password_from_a_file(queue, start, tmp_path):
    server = queue.server
    (tmp_path / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    secure = {"url": server.url("", tls=True), "password_file": tmp_path / "password"}
    queue.attach(**secure, ca_file=server.ca, cert_file=server.pem)
    async with start() as lucy:
        await queue.problem(lucy)
        if queue.kind != "nats":  # its TLS port is another server's
            await queue.put({"text": "secret", "id": "1"})
            assert await queue.answers(1) == [("1", "Heard secret")]

    with pytest.raises(LucyError, match=r"(?i)certificate.*ca_file"):
        await check(QueueSettings(**queue.entry(**secure, cert_file=server.pem)))


async def test_a_check_names_a_wrong_password_without_quoting_it_and_disturbs_nobody(queue, start):
    async with start() as lucy:
        await queue.problem(lucy)
        await check(QueueSettings(**queue.entry()))
        with pytest.raises(LucyError, match="Check the user, the password") as refusal:
            await check(QueueSettings(**queue.entry(url=queue.server.url("hunter2"))))
        assert "hunter2" not in str(refusal.value)
        assert (await lucy.call("status"))["queues"][0]["problem"] is None


@only("rabbitmq")
async def test_amqp_replies_follow_reply_to_and_carry_the_correlation_id(queue, start):
    await queue.server.got("caller")
    await queue.put("gone", reply_to="left-long-ago")
    await queue.put("loop", reply_to=queue.source)
    await queue.put("one", "two", reply_to="caller", correlation_id="c-7")
    async with start() as lucy:
        replies = await queue.server.wait_for("caller", 2)
        assert (await lucy.status())["parked"] == 1
        async with lucy.connect() as wire:
            await wire.call("subscribe")
            assert (await wire.event("message"))["text"] == "Heard gone"
    assert [(r["text"], r["in_reply_to"], r["correlation"]) for r in replies] == [
        ("Heard one", "c-7", "c-7"),
        ("Heard two", "c-7", "c-7"),
    ]
    assert not await queue.server.got(queue.reply_to)


@only("rabbitmq")
async def test_two_callers_that_send_the_same_id_and_words_are_both_answered(queue, start):
    callers = ("first-caller", "second-caller")
    for caller in callers:
        await queue.server.got(caller)
        await queue.put({"text": "ping", "id": 1}, reply_to=caller)
    async with start():
        for caller in callers:
            assert [r["text"] for r in await queue.server.wait_for(caller, 1)] == ["Heard ping"]


@only("rabbitmq")
async def test_a_quorum_queue_is_used_as_it_is_and_a_deleted_queue_is_made_again(queue, start):
    async with queue.server.channel() as channel:
        quorum = {"x-queue-type": "quorum"}
        await channel.declare_queue(queue.source, durable=True, arguments=quorum)
        async with start() as lucy:
            await queue.problem(lucy)
            await channel.queue_delete(queue.source)
            await queue.put({"text": "anew", "id": "1"})
            assert await queue.answers(1) == [("1", "Heard anew")]


@only("mqtt")
async def test_a_retained_message_is_taken_once(queue, start, provider):
    await queue.put("retained", retain=True)
    async with start():
        await queue.replies(1)
    async with start():
        await queue.put("next")
        await until(lambda: provider.turns[-1].last.endswith("next"))
    assert len(provider.turns) == 2


@only("nats")
async def test_a_nats_stream_is_made_for_a_subject_that_has_none(queue, start, home):
    attach(home, queue.entry(source="fresh.*"))
    async with start() as lucy:
        await queue.problem(lucy)
        await queue.server.put("fresh.news", {"text": "hi", "id": 7})
        assert await queue.answers(1) == [(7, "Heard hi")]
