"""Whose agent this is, and so what a message to it may do.

Agents share nothing, so privacy comes from which agent a message reaches. The owner has every
right. A guest has an agent of their own. An informant, such as a webhook or a sensor, writes to an
agent that is not its own, and only informs it.
"""

import re
from collections.abc import Iterable

from lucy.home import DEFAULT_AGENT
from lucy.messages import Incoming
from lucy.settings.queues import QueueSettings
from lucy.store.sqlite.agent import AgentStore
from lucy.toolbox.permissions import Rights

USER = "user"  # as a speaker: the person whose agent it is
OWNER = "owner"  # as a speaker: in a guest's agent, the owner who answers a hand-over
LONGEST_NAME = 200
_NOTE = re.compile(r"[\[［](?!(?:true|false|null)\b)(\s*[^\W\d][^\[\]［］]*)[\]］]?")


def is_owners(name: str, store: AgentStore) -> bool:
    """Whether it is main, or another that the owner talked with before any guest did."""
    state = store.state()
    is_given = state.guest or state.template
    return name == DEFAULT_AGENT or (not is_given and store.inbox.owner_talked_first())


def is_guests(name: str, store: AgentStore, queues: Iterable[QueueSettings]) -> bool:
    """Whether it talks to guests. One that no queue serves is worded for the owner."""
    state = store.state()
    is_given = state.guest or state.template or any(queue.serves(name) for queue in queues)
    return bool(is_given) and not is_owners(name, store)


def rights_of(source: str, name: str, store: AgentStore | None) -> Rights:
    """`store` is None for an agent that does not exist yet."""
    if source == "owner":
        return Rights(name, source, "owner")
    if source == "webhook":
        return Rights(name, source, "informant")
    if not (store and is_owners(name, store)):
        return Rights(name, source, "guest")
    return Rights(name, source, "owner" if source == "heartbeat" else "informant")


def speaker_of(message: Incoming, rights: Rights) -> str:
    """The name under which its words are remembered. No sender can pass for the user."""
    if rights.role == "informant" or message.rights == "agent":
        names = (message.rights, message.subject or message.channel, message.sender)
        return one_line(" ".join(filter(None, names)))
    # The guest whose agent it is has the channel's own conversation.
    if not message.sender or message.conversation == message.channel:
        return USER
    name = one_line(message.sender)
    return f"guest {name}".strip() if name.lower() in (USER, OWNER, "assistant", "") else name


def without_notes(text: str) -> str:
    """The model takes a note in square brackets for Lucy's own, so a stranger's gets round ones."""
    return _NOTE.sub(r"(\1)", text)


def one_line(name: str) -> str:
    """A stranger chose it, and it must not break out of the note that shows it."""
    return " ".join(re.sub(r"[\[\]]", " ", name).split())[:LONGEST_NAME]
