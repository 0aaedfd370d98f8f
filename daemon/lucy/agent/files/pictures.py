"""Pictures in the context: which are shown, which a provider refuses, and what each leaves."""

from collections.abc import Collection, Sequence

from lucy.agent.people import without_notes
from lucy.logs import log
from lucy.media import MOST_FILES
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.received import passage
from lucy.messages import TurnState
from lucy.model.failures import ContextOverflowError, ModelError, RejectedError
from lucy.model.messages import Message, Picture, Request
from lucy.model.router import ModelRouter
from lucy.prompts import Prompts
from lucy.store.rows import Entry, FileRow
from lucy.store.sqlite.agent import AgentStore

LONGEST_DESCRIPTION = 400  # tokens
REFUSED = "my model's provider would not take it."


def pictures_in(
    store: AgentStore, entries: Sequence[Entry], withheld: Collection[int] = ()
) -> dict[int, Picture | None]:
    """By file. None stands for one that an entry announces, and that is not to be sent."""
    files = _awaiting_description(store, entries)
    sent = [file for file in files if not file.problem and file.id not in withheld][-MOST_FILES:]
    return {file.id: None for file in files} | {file.id: _picture(store, file) for file in sent}


def withhold_more(store: AgentStore, turn: TurnState) -> bool:
    """After a refusal: first the pictures of earlier turns, then its own. False if none is left."""
    files = _awaiting_description(store, store.window.entries())
    sent = [file for file in files if not file.problem and file.id not in turn.withheld]
    earlier = [file for file in sent if file.event_id != turn.id]
    turn.withheld |= {file.id for file in earlier or sent}
    return bool(sent)


def blame_withheld(store: AgentStore, turn: TurnState) -> list[FileRow]:
    """The request went through without them, so those left out last are never sent with another.
    Returns any of them that are the turn's own."""
    files = [file for id in sorted(turn.withheld) if (file := store.files.get(id))]
    own = [file for file in files if file.event_id == turn.id]
    for file in own or files:
        file.problem = REFUSED
        store.files.save(file)
    turn.withheld = set()
    return own


async def describe_pictures(
    memory: AgentMemory, model: ModelRouter, prompts: Prompts, leaving: Sequence[Entry]
) -> bool:
    """Those that have left the context, or are about to. False if the model is down."""
    store = memory.store
    if not (files := store.files.undescribed()):
        return True
    staying = {e.file_id for e in store.window.entries()} - {e.file_id for e in leaving}
    for file in files:
        turn = store.inbox.lookup(file.event_id)
        if (file.id in staying and not file.problem) or not turn or turn.state != "done":
            continue
        try:
            description = await _description(model, prompts, _picture(store, file))
        except ModelError as error:
            log.warning("picture.undescribed", reason=error.summary)
            return False
        await store.database.writable()
        file.state = "described" if description else "kept"
        file.problem = None if description else REFUSED
        with store.transaction():
            store.files.save(file)
            store.files.put_data(file.id, b"", scaled=True)
            text = prompts("files/shown", file=file, text=description, is_whole=True)
            store.window.reword_file(file.id, text)
            if description:
                text = prompts("files/description", file=file, text=description)
                memory.keep_new([passage(file, "description", text)])
    return True


async def _description(model: ModelRouter, prompts: Prompts, picture: Picture) -> str:
    """Empty if there will never be one."""
    request = Request(
        instructions=prompts("files/describe"),
        messages=[Message("user", prompts("files/describe_input"), pictures=(picture,))],
        max_tokens=min(LONGEST_DESCRIPTION, model.profile.reply_tokens),
        brief=True,
        purpose="picture",
    )
    if not model.profile.vision or model.main.cost(request) > model.main.budget:
        return ""  # the agent has had its model changed
    try:
        return without_notes((await model.complete(request)).text.strip())
    except (RejectedError, ContextOverflowError):
        return ""


def _awaiting_description(store: AgentStore, entries: Sequence[Entry]) -> list[FileRow]:
    ids = {entry.file_id for entry in entries if entry.file_id}
    return [file for file in store.files.undescribed() if file.id in ids] if ids else []


def _picture(store: AgentStore, file: FileRow) -> Picture:
    return Picture(file.width, file.height, store.files.data(file.id, scaled=True))
