"""kill -9 at random, under load from Telegram, Matrix and e-mail, whose servers restart too.

python -m tests.benchmarks.chat_kills [KILLS]
"""

import itertools
import logging
import multiprocessing
import random
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial

import anyio

from lucy.home import Home
from tests.benchmarks.harness import scratch_home
from tests.benchmarks.kills import query
from tests.support import mail, strict
from tests.support.daemon import Remote, environment
from tests.support.forked import fork_daemon
from tests.support.provider import Provider, call
from tests.support.synapse import Synapse, configure
from tests.support.telegram import BOT, Telegram

RESTART_EVERY = 5
WAITING = 2  # unanswered messages kept in each conversation
WORD = re.compile(r"\b[tme]\d+_([a-z0-9]+)\b")  # its service, a number, and whose it is


@dataclass
class Conversation:
    service: str
    party: str  # whose agent it reaches
    write: Callable
    read: Callable  # all that Lucy has said there
    sent: list = field(default_factory=list)

    def answers(self):
        return [text for text in self.read() if text.startswith("Answer")]

    def answered(self):
        return set(words_in(self.answers()))


def words_in(texts):
    return [found[0] for text in texts for found in WORD.finditer(text)]


class Model:
    """It saves a note, and then names what it has read, under a number that no answer shares."""

    def __init__(self):
        self.calls = self.mixed = 0

    def check(self, request):
        self.calls += 1
        parties = set(WORD.findall(request.text))
        self.mixed += len(parties) > 1 or "stranger" in parties

    def summarise(self, request):
        self.check(request)
        return " ".join(["They said", *words_in([request.text])[-3:]])

    def answer(self, request):
        self.check(request)
        said = [m for m in request.messages if m["role"] != "tool" and not m.get("tool_calls")]
        new = itertools.takewhile(lambda message: message["role"] == "user", reversed(said))
        seen = re.findall(r"(?m)^Take (\w+)$", "\n".join(map(strict.text_of, reversed([*new]))))
        # Only an owner's messages are read together. Any other before the last was parked.
        own = (
            [word for word in seen if word[0] == seen[-1][0]] if "owner" in seen[-1] else seen[-1:]
        )
        words = " ".join(own)
        if request.messages[-1]["role"] == "tool":
            return f"Answer {self.calls}: {words}"
        return call("archival_memory_insert", content=f"Note {words}")


def on_telegram(telegram, chance):
    async def write(sender, text):
        telegram.write(sender, text)

    async def in_group(text):
        to_lucy = {"message_id": 0, "date": 0, "chat": {"id": -5, "type": "group"}, "from": BOT}
        telegram.write(chance.choice([1, 2, 3]), text, group=-5, reply_to_message=to_lucy)

    entry = {"service": "telegram", "token": telegram.token, "api_base": telegram.url}
    people = {1: "owner", 2: "telegram2", 3: "telegram3", 4: "stranger"}
    return entry | {"owners": ["1"], "guests": ["2", "3", "-5"]}, [
        Conversation("telegram", "telegramgroup", in_group, partial(telegram.texts, -5)),
        *(
            Conversation("telegram", party, partial(write, id), partial(telegram.texts, id))
            for id, party in people.items()
        ),
    ]


def by_mail(post):
    async def write(sender, text):
        post.deliver(mail.letter(sender, text))

    def read(address):
        return [mail.text_of(reply) for reply in post.got(address)]

    people = {f"{party}@example.org": party for party in ("owner", "mail2", "mail3", "stranger")}
    owner, *guests, _ = people
    return post.entry(owners=[owner], guests=guests, max_rounds=1000), [
        Conversation("email", party, partial(write, address), partial(read, address))
        for address, party in people.items()
    ]


async def on_matrix(bot, phones, chance):
    """Every room is encrypted."""
    owner, *guests, stranger = phones
    rooms = [await phone.chat_with(bot) for phone in (owner, *guests)] + [await stranger.open(bot)]
    group = await owner.chat_with(bot, *(guest.id for guest in guests))
    for guest in guests:
        await guest.join(group)

    async def in_group(text):
        await chance.choice([owner, *guests]).mention(group, bot, text)

    def read(phone, room):
        return [event.body for event in phone.heard(room, bot)]

    people = zip(("owner", "matrix2", "matrix3", "stranger"), phones, rooms, strict=True)
    return [
        Conversation("matrix", "matrixgroup", in_group, partial(read, owner, group)),
        *(
            Conversation("matrix", party, partial(phone.say, room), partial(read, phone, room))
            for party, phone, room in people
        ),
    ]


async def main(kills, running):
    chance, numbers, model = random.Random(1), itertools.count(), Model()
    folder, provider = running.enter_context(scratch_home()), running.enter_context(Provider())
    provider.default, provider.aside = model.answer, model.summarise
    provider.requests = deque(maxlen=1)
    telegram = running.enter_context(Telegram())
    post = running.enter_context(mail.running_provider())
    synapse = Synapse(folder)
    synapse.start()
    running.callback(synapse.close)
    servers = itertools.cycle([telegram, post.imap, synapse, post.smtp])

    names = ("ann", "bob", "cyd", "eve")
    phones = [await running.enter_async_context(synapse.phone(name)) for name in names]
    bot, ids = synapse.register("lucy"), [phone.id for phone in phones]
    entries, talks = zip(on_telegram(telegram, chance), by_mail(post), strict=True)
    home = Home(folder / "home")
    configure(home, *entries, synapse.entry(bot, owners=ids[:1], guests=ids[1:3]))
    env = environment(home, provider) | {"LUCY_BUDGET__TOKENS_PER_DAY": "off"}
    lucy, parked = Remote(home), []

    async def status():
        while True:
            with suppress(OSError, anyio.IncompleteRead):
                return await lucy.call("status")
            await anyio.sleep(0.05)

    async def connected():
        while any(chat["problem"] for chat in (await status())["chats"]):
            await anyio.sleep(0.1)

    async def retry_parked():
        await status()
        for agent in home.agents():
            for id in query(home, agent, "SELECT id FROM event WHERE state = 'parked'"):
                parked.append(await lucy.call("inbox.retry", agent=agent, id=id))

    async def load():
        for phone in phones[:3]:
            await phone.sync()
        for talk in chance.sample(everyone, len(everyone)):
            if len(set(talk.sent) - talk.answered()) < WAITING:
                talk.sent.append(f"{talk.service[0]}{next(numbers)}_{talk.party}")
                await talk.write(f"Take {talk.sent[-1]}")

    daemon = fork_daemon(home, env)
    running.callback(lambda: daemon.kill())
    with anyio.fail_after(600):
        await connected()
        everyone = [*itertools.chain(*talks), *await on_matrix(bot, phones, chance)]
    known = [talk for talk in everyone if talk.party != "stranger"]

    busy = 0
    for kill in range(1, kills + 1):
        await load()
        if kill % RESTART_EVERY == 0:
            await status()
            (server := next(servers)).stop()
            await anyio.sleep(1)
            server.start()
            with anyio.move_on_after(40):
                await connected()
            await load()
        if chance.random() < 0.9:  # the rest land while it starts or takes the last messages
            calls = model.calls + chance.randint(1, 30)
            await retry_parked()
            with anyio.move_on_after(10):
                while model.calls < calls:
                    await anyio.sleep(0.02)
        await anyio.sleep(chance.uniform(0, 0.3))
        daemon.kill()
        daemon.join()
        busy += any(set(talk.sent) - talk.answered() for talk in known)
        daemon = fork_daemon(home, env)
        if kill % 10 == 0:
            print(f"{kill} kills, {sum(len(talk.sent) for talk in known)} messages", flush=True)

    with anyio.move_on_after(240):
        while any(set(talk.sent) - talk.answered() for talk in known):
            await retry_parked()
            for phone in phones[:3]:
                await phone.sync(300)
    await anyio.sleep(5)  # for any late repeat
    for phone in phones:
        await phone.sync()
    daemon.kill()
    daemon.join()

    print(f"{kills} kills, {busy} with messages unanswered; {kills // RESTART_EVERY} restarts")
    print(f"{len(parked)} parked after three kills in one step, and retried")
    print(f"{model.calls} requests, {model.mixed} with another party's or a stranger's text")
    print(f"{len(telegram.violations)} calls broke Telegram's rules")
    if _report(home, everyone) or model.mixed or telegram.violations:
        print(
            *(line for line in home.log.read_text().splitlines() if '"info"' not in line), sep="\n"
        )
        return True
    return False


def _report(home, everyone):
    asked = "SELECT text FROM record WHERE role = 'user'"
    texts = (text for agent in home.agents() for text in query(home, agent, asked))
    taken = Counter(words_in(texts))
    faults, others = defaultdict(Counter), defaultdict(Counter)
    for talk in everyone:
        replies, wrong = talk.read(), faults[talk.service]
        answers = Counter(words_in(set(numbered := talk.answers())))
        if talk.party == "stranger":
            wrong["misdirected"] += len(replies) + sum(taken[word] for word in talk.sent)
            continue
        lost = [word for word in talk.sent if not (taken[word] and answers[word])]
        twice = [word for word in talk.sent if max(taken[word], answers[word]) > 1]
        for word in (*lost, *twice):
            print(word, f"was taken {taken[word]} times:", [r for r in replies if word in r])
        wrong["lost"] += len(lost)
        wrong["answered by two turns"] += len(twice)
        # The owner is told of a guest's parked message, in a notice that quotes it.
        shown = words_in(numbered if talk.party == "owner" else replies)
        wrong["misdirected"] += len(set(shown) - set(talk.sent))
        for notice in set(replies) - set(numbered):
            print(f"A notice to {talk.party} on {talk.service}: {notice!r}")
        others[talk.service]["messages"] += len(talk.sent)
        others[talk.service]["replies shown again"] += len(numbered) - len(set(numbered))
        others[talk.service]["notices"] += len(replies) - len(numbered)
    for service, wrong in faults.items():
        counts = (*others[service].items(), *wrong.items())
        print(f"{service}:", ", ".join(f"{count} {name}" for name, count in counts))
    return any(wrong.total() for wrong in faults.values())


async def run(kills):
    async with AsyncExitStack() as running:
        return await main(kills, running)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the phones' library is talkative
    multiprocessing.set_forkserver_preload(["tests.benchmarks.chat_kills_preloaded"])
    sys.exit(anyio.run(run, int(sys.argv[1]) if sys.argv[1:] else 50))
