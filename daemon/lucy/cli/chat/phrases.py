"""What the agent did, in words for people."""

import json
from collections import defaultdict

from lucy.cli.output import counted, one_line
from lucy.client import Json

_TOOLS = {
    "core_memory_append": "noted in core memory: {content}",
    "core_memory_replace": "changed core memory: “{old_content}” → “{new_content}”",
    "archive_lines": "moved lines {start}–{end} of core memory ({name}) to the archive",
    "archival_memory_insert": "archived: {content}",
    "archival_memory_search": "searched the archive for “{query}”",
    "conversation_search": "searched past conversations for “{query}”",
    "retrieve_message": "reread an earlier message",
    "pause_heartbeats": "paused its heartbeats for {minutes} min",
    "schedule": "set a reminder: {text}",
    "list_schedules": "looked at its reminders",
    "cancel_schedule": "cancelled reminder {id}",
    "task_add": "started a task: {text}",
    "task_update": "updated task {id}",
    "read_file": "read {path}",
    "write_file": "wrote {path}",
    "edit_file": "edited {path}",
    "run_command": "ran {command}",
    "tool_search": "looked for a tool: {query}",
    "skill_search": "looked for a skill: {query}",
    "skill_view": "read the skill {name}",
    "skill_manage": "saved the skill {name}",
    "message_agent": "asked {agent}: {message}",
    "send_message": "",  # the message speaks for itself
}


def describe(event: Json) -> str:
    """One line for an `activity` or `tool_call` event; empty if it is not worth one."""
    return one_line(_activity(event) if event["type"] == "activity" else _tool_call(event))


def _activity(event: Json) -> str:
    count, messages = event["count"], counted(event["count"], "older message")
    return {
        "recalled": f"recalled {count} {'memory' if count == 1 else 'memories'}",
        "evicted": f"moved {messages} out of context, into memory",
        "summarised": f"summarised {messages}",
        "erased": f"erased {counted(count, 'item')}",
        "studied": f"drew {counted(count, 'lesson')}",
        "learned": f"noted {counted(count, 'fact')}",
    }.get(event["action"], "")


def _tool_call(event: Json) -> str:
    name = event["name"]
    if event["failed"]:
        return f"{name} failed: {event['result']}"
    try:
        arguments = defaultdict(str, json.loads(event["arguments"]))
    except (ValueError, TypeError):
        arguments = defaultdict(str)
    if name == "conversation_search" and not arguments["query"]:
        return "looked through past conversations"
    if name == "pause_heartbeats" and arguments["minutes"] == 0:
        return "resumed its heartbeats"
    return _TOOLS[name].format_map(arguments) if name in _TOOLS else f"used {name}"
