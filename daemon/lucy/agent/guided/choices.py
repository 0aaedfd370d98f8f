"""What a small model chooses among, in place of the memory tools.

Each is described in prompts/guided/choose.j2, and has its examples in config/intents/.
"""

from dataclasses import replace

from lucy.model.messages import SPEAK, ToolSpec


def _choice(name: str, *parameters: str) -> ToolSpec:
    properties = {parameter: {"type": "string"} for parameter in parameters}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return ToolSpec(name, "", schema)


CHOICES = (
    CHAT := _choice("chat"),
    GENERAL := _choice("general_question"),
    PERSONAL := _choice("personal_question"),
    SAVE := _choice("save_fact", "fact"),
    CORRECT := _choice("correct_fact"),
    REMIND := _choice("set_reminder", "about", "when"),
    LIST := _choice("list_reminders"),
    CANCEL := _choice("cancel_reminder", "about"),
    MOVE := _choice("move_reminder", "about", "when"),
    PAUSE := _choice("pause_checkins", "duration"),
    RESUME := _choice("resume_checkins"),
    ERASE := _choice("erase_memory"),
    ERRAND := _choice("outside_errand"),
    TASK := _choice("start_task"),
)
_ONLY_FOR_GUESTS = (
    BUSINESS := _choice("business_question"),
    PERSON := _choice("ask_for_person"),
)
TALK = (CHAT, GENERAL)
# Messages of these kinds may hold something worth recalling. An errand would be read as done.
TELLING = (*TALK, SAVE, CORRECT, REMIND)
FROM_MEMORY = (PERSONAL, BUSINESS)
# A guest's agent hands these over to its owner.
HANDED_OVER = (PERSON, ERASE, ERRAND, TASK)
# These change nothing.
OPEN = (*TALK, PERSONAL, BUSINESS, ERRAND)

REPLY = _choice(SPEAK, "message")  # after a tool's result, or on a heartbeat

NO_NEWS = replace(_choice("no_news"), description="The condition does not hold. Say nothing.")

# In a task. Those are described in prompts/guided/tasks/.
START_NOW, WAIT_FOR_FILE, NOT_YET = map(_choice, ("start_now", "wait_for_file", "not_yet"))
GIVE_UP = "give_up"  # the daemon's own, in place of a call that would do harm
TASK_TOOLS = {
    spec.name: spec
    for spec in (
        _choice("read_file", "path"),
        _choice("list_files", "path"),
        _choice("write_file", "path", "content"),
        _choice("append_file", "path", "content"),
        _choice("move_file", "path", "to"),
        _choice("run_command", "command"),
    )
}

# The real tools behind the choices. The daemon confirms these itself.
CONFIRMED = (
    *("core_memory_append", "core_memory_replace", "archival_memory_insert"),
    *("schedule", "list_schedules", "cancel_schedule", "pause_heartbeats", "hand_over"),
    *("task_add", "task_update"),
)


def choices_for(*, guest: bool) -> tuple[ToolSpec, ...]:
    return (*CHOICES, *_ONLY_FOR_GUESTS) if guest else CHOICES
