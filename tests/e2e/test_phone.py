"""The default model and Whisper for real, from a phone in an encrypted Matrix room."""

import itertools
import subprocess
import time

import anyio
import pytest

from tests.benchmarks.harness import serving
from tests.support.needs import program
from tests.support.synapse import Synapse, configure

pytestmark = [pytest.mark.anyio, pytest.mark.model, pytest.mark.timeout(3000)]


@pytest.fixture
def synapse(tmp_path):
    server = Synapse(tmp_path)
    server.start()
    yield server
    server.close()


async def test_it_is_the_same_assistant_on_the_phone(home, synapse):
    bot, numbers = synapse.register("lucy"), itertools.count()
    configure(home, synapse.entry(bot))
    spoken = [program("espeak-ng"), "-s", "140", "--stdout", "What is the name of my sister?"]

    async with synapse.phone("ann") as phone:

        async def answer_to(sending=None):
            started = time.monotonic()
            if sending:
                await sending
            before = next(numbers)
            with anyio.fail_after(900):
                while len(heard := phone.heard(room, bot)) <= before:
                    await phone.sync(10_000)
            print(f"lucy> {heard[before].body}  ({time.monotonic() - started:.0f} s)", flush=True)
            assert heard[before].decrypted
            return heard[before].body

        with serving(home.path, LUCY_VOICE__LOCAL="openai/whisper-base") as terminal:
            terminal.send("My dog is called Pepper, and my sister's name is Maren.")
            code = terminal.call("pair.code")["code"]
            room = await phone.chat_with(bot)
            assert "paired" in await answer_to(phone.say(room, code))
            assert "Pepper" in await answer_to(phone.say(room, "What is my dog called?"))

            note = phone.attach(room, "Voice message", subprocess.check_output(spoken), "m.audio")
            assert "Maren" in await answer_to(note)

            asked = time.monotonic()
            await answer_to(phone.say(room, "Remind me in 1 minute to take out the bread."))
            assert "bread" in (await answer_to()).lower() and time.monotonic() > asked + 55
