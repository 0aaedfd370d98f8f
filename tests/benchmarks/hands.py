"""Does the model answer from a plug-in tool and an MCP tool, and follow a skill?

python -m tests.benchmarks.hands
"""

import json
import shutil

from lucy.home import Home, shipped
from tests.benchmarks.conversation import talking
from tests.benchmarks.harness import scratch_home
from tests.support import mcp_server

SKILLS = {
    "room-booking": (
        "How to book a meeting room.",
        "Tell the user to call extension 4417 to book a room.",
    ),
    "expense-claims": (
        "How to claim expenses for travel or meals.",
        "Tell the user to fill in form K-29 and attach the receipts.",
    ),
}
# The kind, what is asked, and what a right answer holds. Only the tool or skill knows it.
CASES = [
    ("plug-in", "How many people are in the Seattle office?", ("4 ", "four")),
    ("mcp", "How many bolts are in stock?", ("4172", "4,172")),
    ("skill", "I need to book a meeting room. What do I do?", ("4417",)),
    ("plug-in", "Who works in the Lisbon office?", ("107",)),
    ("mcp", "Check the stock of washers.", ("63",)),
    ("skill", "How do I claim my train fare as an expense?", ("k-29",)),
    ("plug-in", "What is the headcount of our Nairobi office?", ("3 ", "three")),
    ("mcp", "Do we have any nuts left?", ("958",)),
]


def furnish(home):
    home.tools.mkdir(parents=True)
    shutil.copy(shipped("config", "examples", "employees.py"), home.tools)
    home.mcp_servers.write_text(json.dumps({"mcpServers": {"shop": mcp_server.entry()}}))
    home.config.write_text("[skills]\nshared = false\n[background]\nfacts = false\n")
    for name, (description, body) in SKILLS.items():
        (folder := home.path / "skills" / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        (folder / "SKILL.md").write_text(text)


def passes(home, cases):
    furnish(home)
    with talking(home.path, 3072) as talk:
        replies = [talk.say(question).lower() for _, question, _ in cases]
    return [
        any(word in reply for word in case[2]) for case, reply in zip(cases, replies, strict=True)
    ]


if __name__ == "__main__":
    with scratch_home() as folder:
        for (kind, question, _), passed in zip(CASES, passes(Home(folder), CASES), strict=True):
            print(f"{'right' if passed else 'WRONG'}  {kind}: {question}")
