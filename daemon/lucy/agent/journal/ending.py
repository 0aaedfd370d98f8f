"""What is said when a task's turn ends, or any is parked or stopped, in the journal's commit."""

from lucy.agent.context.exchanges import exchanges
from lucy.agent.journal.writer import Writer
from lucy.agent.people import speaker_of
from lucy.agent.silence import is_silence
from lucy.agent.tasks.checks import Verdict
from lucy.store.rows import Entry
from lucy.toolbox.toolbox import unwrapped


def report_on_task(writer: Writer, verdict: Verdict | None) -> None:
    """All that a task's conversation hears of the turn."""
    deps, turn, window = writer.deps, writer.turn, writer.deps.store.window
    window.bring_forward(turn.id)
    last = next(reversed(window.of_event(turn.id)), None)
    words = last.text if last and last.role == "assistant" and not last.calls else ""
    steps = exchanges(window.of_event(turn.id))
    tools = (deps.toolbox.get(unwrapped(c).name) for step in steps for c in step.calls)
    only_looked = all(tool and tool.repeatable for tool in tools)
    turn.acted = not (only_looked and deps.progress.found_nothing(turn))
    if verdict and not verdict.passed and deps.tasks.of(turn):
        deps.episodes.note_failed_check(turn, deps.prompts("tasks/checked", verdict=verdict))
    told = deps.progress.conclude(turn, verdict, "" if is_silence(words) else words)
    if deps.is_fresh(turn):
        deps.tasks.put_away(turn)
    if told:
        record = writer.say(told)
        text = deps.prompts("tasks/told", text=writer.excerpt(record))
        window.save(Entry(event_id=0, record_id=record.id, role="user", text=text))


def set_aside(writer: Writer) -> None:
    """Its entries leave the context, where they might spoil every later request too."""
    deps, turn, message = writer.deps, writer.turn, writer.turn.message
    deps.store.window.park(turn.id)
    deps.store.window.drop_reasoning()
    deps.memory.core.refresh_head()
    turn.state = "parked"
    if message.kind == "schedule":  # no sender waits to be told
        text = deps.prompts("notices/parked", text=message.text, agent=deps.name)
        writer.announce(deps.outbox.to_owner(writer.notice(text), message))
    elif message.rights == "owner" and message.reply_to:  # nor does one in a chat
        writer.send(writer.notice(deps.prompts("notices/parked", text="", agent=deps.name)))
    if deps.is_on_a_queue and message.channel:  # nobody watches a guest's inbox
        deps.handovers.raise_in(turn, deps.prompts("notices/unanswered", agent=deps.name))


def note_stop(writer: Writer, draft: str) -> None:
    """The partial reply is sent to nobody. The model is told, or it would finish the job later."""
    deps, turn = writer.deps, writer.turn
    turn.stopped = True
    if draft.strip():
        record = deps.memory.keep_message("assistant", draft.strip(), event_id=turn.id)
        writer.show("assistant", writer.excerpt(record), record)
    writer.show("user", deps.prompts("notices/stopped"), None)


def take_back(writer: Writer) -> None:
    """Another turn may be running, so nothing is added to the context."""
    deps, turn, message = writer.deps, writer.turn, writer.turn.message
    store, files = deps.store, deps.store.files.of_event(turn.id)
    if message.kind == "message" and not turn.record_id:
        turn.record_id = deps.memory.keep_message(
            "user",
            message.text if message.text.strip() else "\n".join(file.name for file in files),
            speaker=speaker_of(message, deps.rights(message.rights)),
            time=message.time,
            source_id=message.key,
            event_id=turn.id,
        ).id
    store.files.remove(file.id for file in files if file.state == "new")
    store.window.remove_event(turn.id)
    if turn.steps:  # its edits to core memory were shown only in those entries
        deps.memory.core.refresh_head()
    turn.state, turn.error, turn.stopped = "done", None, True
    deps.episodes.note_end(turn)
