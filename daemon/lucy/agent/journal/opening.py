"""Moving a message into recall and the context, within one of the journal's commits."""

from dataclasses import replace
from datetime import timedelta

from lucy.agent.files.showing import problems_with, show_files
from lucy.agent.journal.writer import Writer
from lucy.agent.people import OWNER, USER, one_line, speaker_of, without_notes
from lucy.clock import for_speaker
from lucy.messages import Incoming, Text
from lucy.store.rows import FileRow, Record

# A message that follows a longer silence is shown with its time.
_GAP = timedelta(hours=1)


def remember(writer: Writer, message: Incoming) -> Record:
    """Whoever is not the agent's own user is named, in the context and in recall."""
    deps, rights = writer.deps, writer.deps.rights(message.rights)
    previous = deps.store.records.by_time(["message"], None, None, 1)
    speaker = speaker_of(message, rights)
    if rights.source == "owner" and deps.is_on_a_queue:
        speaker = OWNER
    about = {"speaker": speaker, "subject": one_line(message.subject or "")}
    if message.kind == "message":
        record = deps.memory.keep_message(
            "user",
            message.text,
            speaker=speaker,
            time=message.time,
            source_id=message.key,
            event_id=writer.turn.id,
        )
        is_person = rights.role != "informant" and rights.source != "agent"
        deps.tasks.hear(message)
        if deps.settings.background.facts and is_person:
            deps.store.facts.queue([record.id])
        lines = [writer.excerpt(record)]
        if rights.source in ("queue", "webhook"):
            lines = [without_notes(lines[0])]
        if (speaker != USER or message.subject) and rights.source != "agent":
            lines.insert(0, deps.prompts("notices/from", is_informant=not is_person, **about))
    else:
        record = writer.notice(message.text or deps.prompts("heartbeat"))
        lines = [writer.excerpt(record)]
        if message.sender and speaker != USER and message.reply_to:
            lines.insert(0, deps.prompts("notices/for", **about))
    if previous and record.time - previous[0].time > _GAP:
        lines.insert(0, deps.prompts("notices/gap", time=for_speaker(record.time)))
    writer.show("user", "\n".join(lines), record)
    return record


def remember_with_files(writer: Writer) -> bool:
    """Whether there is anything to answer. With no words, the names of its files stand in."""
    deps, turn = writer.deps, writer.turn
    files, has_words = deps.store.files.of_event(turn.id), bool(turn.message.text.strip())
    if not has_words:
        names = "\n".join(file.name for file in files)
        turn.message = replace(turn.message, parts=(Text(names),))
    turn.record_id = remember(writer, turn.message).id
    show_files(deps.store, deps.budget, files, turn.record_id)
    if not has_words:
        deps.store.facts.mark_read([turn.record_id])
    told = tell_of(writer, files)
    if not told or has_words or deps.store.files.informed(turn.id):
        return True
    writer.show("assistant", told.text, told)
    return False


def tell_of(writer: Writer, files: list[FileRow]) -> Record | None:
    """The daemon says what went wrong with them, since a model may not."""
    to_owner = writer.turn.message.rights == "owner"
    if not (text := problems_with(writer.deps.prompts, files, to_owner=to_owner)):
        return None
    writer.send(record := writer.notice(text))
    return record


def take_in_fragments(writer: Writer) -> None:
    """From now on they are part of this turn, and their senders get its replies."""
    for later in writer.turn.fragments:
        later.record_id = remember(writer, later.message).id
        later.state, later.read_with = "done", writer.turn.id
        writer.deps.store.inbox.save(later)
    writer.turn.fragments = []
