"""200 tools in the style of MCP servers: is the right one shown beside a request?

python -m tests.benchmarks.many_tools [WINDOW]
"""

import re
import statistics
import sys
from pathlib import Path

from lucy.home import Home
from lucy.model.tokens import count
from tests.benchmarks.harness import scratch_home, serving
from tests.support.daemon import environment
from tests.support.provider import Provider


def lines_of(name):
    return Path(__file__).with_name(f"{name}.txt").read_text().splitlines()[1:]


def furnish(home):
    """As plug-ins, whose parameters are described as a server's are."""
    source = ["from typing import Annotated", "from pydantic import Field", "from lucy import tool"]
    for line in lines_of("tools"):
        name, parameters, about = re.fullmatch(r"(\w+)\((.*?)\) (.*)", line).groups()
        typed = [
            f"{one}: Annotated[str, Field(description='The {one.replace('_', ' ')} to use')]"
            + (" = ''" if optional else "")
            for one, optional in re.findall(r"(\w+)(\?)?", parameters)
        ]
        source.append(f"@tool\ndef {name}({', '.join(typed)}) -> str:\n    {about!r}")
    home.tools.mkdir(parents=True)
    (home.tools / "many.py").write_text("\n".join(source))


def main(window=8192):
    with scratch_home() as folder, Provider(int(window)) as provider:
        furnish(home := Home(folder))
        settings = environment(home, provider) | {"LUCY_MEMORY__AUTO_RECALL": "false"}
        with serving(folder, **settings) as client:
            for name in ("tuning", "frozen"):
                requests, shown, sizes, missed = lines_of(name), [], [], []
                for wanted, text in (line.split(" ", 1) for line in requests):
                    client.send(text)
                    beside = provider.turns[-1].last.rpartition("[Tools")[2].removesuffix(text)
                    shown.append(names := re.findall(r"^- (\w+)", beside, re.MULTILINE))
                    sizes.append(count(beside))
                    missed += [] if wanted in names else [wanted]
                print(
                    f"{name}: {len(requests) - len(missed)} of {len(requests)}, among a median of "
                    f"{statistics.median(map(len, shown)):g} tools "
                    f"in {statistics.median(sizes):g} tokens"
                )
                if name == "tuning":
                    print(f"  missed: {', '.join(missed)}")
    head = set(re.findall(r"\w+", provider.turns[-1].system.partition("More tools")[2]))
    named = sum(re.match(r"\w+?__(\w+)", line)[1] in head for line in lines_of("tools"))
    print(f"named at the head of every request: {named}; refused: {len(provider.refusals)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
