"""What was fetched, as text. A stranger's file is parsed in a process that can be stopped."""

import json
import sys

import anyio

from lucy.toolbox.web import WebError
from lucy.toolbox.web.fetching import Fetched

SECONDS = 30
MOST_AT_ONCE = 2

_parsing = anyio.CapacityLimiter(MOST_AT_ONCE)


async def text_of(fetched: Fetched, *, links: bool = True) -> str:
    about = {name: value for name, value in vars(fetched).items() if name != "data"}
    given = json.dumps(about | {"links": links}).encode() + b"\n" + fetched.data
    command = [sys.executable, "-P", "-m", "lucy.toolbox.web.parser"]
    async with _parsing:
        with anyio.move_on_after(SECONDS):
            done = await anyio.run_process(command, input=given, check=False)
            if done.returncode == 0:
                answer = json.loads(done.stdout)
                if "problem" in answer:
                    raise WebError(answer["problem"])
                return str(answer["text"])
    raise WebError("it is too complex to be read.")
