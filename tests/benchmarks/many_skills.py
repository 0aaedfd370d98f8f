"""1,000 skills and 200 tools in an 8,192-token window: is the right one offered?

python -m tests.benchmarks.many_skills
"""

import json
import statistics
import time

from lucy.home import Home
from tests.benchmarks.harness import scratch_home, serving
from tests.benchmarks.skill_data import SKILL_REQUESTS, SKILLS, TOOL_REQUESTS, TOOLS
from tests.support import strict
from tests.support.daemon import environment
from tests.support.provider import Provider


def furnish(home):
    for name, description in SKILLS:
        (folder := home.path / "skills" / name).mkdir(parents=True)
        front = f"name: {name}\ndescription: {json.dumps(description)}"
        (folder / "SKILL.md").write_text(f"---\n{front}\n---\nDo it well.\n")
    functions = (
        f"@tool\ndef {name}(details: str) -> str:\n    {about!r}\n    return '{name} ran.'\n"
        for name, about in TOOLS
    )
    home.tools.mkdir()
    (home.tools / "many.py").write_text("\n".join(["from lucy import tool", *functions]))


def main():
    with scratch_home() as folder, Provider() as provider:
        furnish(home := Home(folder))
        seconds = []
        with serving(folder, **environment(home, provider)) as client:
            for kind, requests in (("skill", SKILL_REQUESTS), ("tool", TOOL_REQUESTS)):
                missed = []
                for text, name in requests:
                    began = time.perf_counter()
                    client.send(text)
                    seconds.append(time.perf_counter() - began)
                    if f"- {name}:" not in provider.turns[-1].last:
                        missed.append(name)
                print(f"right {kind} offered: {len(requests) - len(missed)} of {len(requests)}")
                print(f"  missed: {', '.join(missed)}")
    turns = provider.turns
    shown = statistics.median(turn.last.partition("[Skills")[2].count("\n- ") for turn in turns)
    largest = max(strict.prompt_tokens(turn.body) for turn in turns)
    print(f"median skills shown: {shown}; largest request: {largest} tokens")
    print(f"refused: {len(provider.refusals)}")
    print(f"first turn {seconds[0]:.1f} s, then a median of {statistics.median(seconds):.3f} s")


if __name__ == "__main__":
    main()
