"""How the daemon and an agent are, what model calls have cost, and stopping the daemon."""

import os
from collections import Counter
from datetime import date, timedelta
from importlib.metadata import version
from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.model.messages import Json
from lucy.model.spend.caps import BACKGROUND_SHARE
from lucy.service.daemon import Daemon
from lucy.service.glance import UNSEEN
from lucy.service.methods.table import Call, agent_method, method
from lucy.toolbox.permissions import idle_rules

_VERSION = version("lucyd")


@method("status")
async def status(call: Call) -> Json:
    daemon, model, details = call.daemon, call.daemon.model, None
    toolbox = daemon.toolbox
    if daemon.home.has_agent(call.name):
        async with call.agent() as agent:
            model, toolbox = agent.deps.model.main, agent.deps.toolbox
            details = _describe(daemon, agent)
    profile, rules, agents = model.profile, daemon.settings.permissions, daemon.home.agents()
    tools = [tool.name for tool in (*daemon.toolbox.tools, *toolbox.tools)]
    handed_over = daemon.handovers.agents()
    glances = daemon.pool.glances() if handed_over else {}
    return {
        "version": _VERSION,
        "pid": os.getpid(),
        "home": str(daemon.home.path),
        "started": daemon.started,
        "last_erasure": daemon.last_erasure,
        "model": {
            "name": profile.name,
            "embedded": profile.embedded,
            "tool_mode": profile.tool_mode,
            "context_window": profile.window,
            "problem": model.outage and str(model.outage),
        },
        "http": daemon.http.url,
        "agents": agents,
        "agent": details,
        "chats": [status.describe() for status in daemon.chats.values()],
        "queues": [{"name": n, "problem": p} for n, p in daemon.queue_problems.items()],
        "templates": [
            {"name": n, "problem": p} for n, p in (await daemon.templates.problems()).items()
        ],
        "handovers": len(handed_over),
        "unanswered": sum(glances.get(name, UNSEEN)["handovers"] for name in handed_over),
        "tool_problems": daemon.toolbox.problems | idle_rules(rules, tools, agents),
        "settings": daemon.fingerprints,
    }


def _describe(daemon: Daemon, agent: Agent) -> Json:
    store, memory = agent.store, agent.memory
    paused = store.state().paused_until
    return memory.sizes() | {
        "name": agent.name,
        "template": store.state().template,
        "activity": agent.activity or "idle",
        "pending": store.inbox.count("pending"),
        "parked": store.inbox.count("parked"),
        "approvals": len(store.approvals.pending()),
        "tasks": dict(Counter(task.state for task in store.tasks.unended())),
        "proposed": store.lessons.count("proposed"),
        "undelivered": len(daemon.subscribers.unread(agent.name, store.outbox.waiting())),
        "unsent": store.outbox.count_for_channels(),
        "unindexed": memory.index.backlog(),
        "unread": store.facts.count_unread(),
        "next_heartbeat": agent.priorities.next_beat(),
        "paused_until": paused if paused and paused > memory.clock() else None,
        "problem": agent.stall.reason
        if agent.stall
        else agent.deps.problem
        or memory.index.problem
        or _missing_queue(agent)
        or memory.index.cannot_move,
    }


def _missing_queue(agent: Agent) -> str | None:
    attached = {entry.label for entry in agent.deps.settings.channels}
    for name in agent.store.outbox.channels() - attached:
        return f'Replies wait for a queue that is not in the settings. Give one name = "{name}".'
    return None


@agent_method("context")
async def context(agent: Agent) -> Json:
    deps = agent.deps
    await deps.toolbox.refresh()
    assembled = deps.context()
    return {
        "window": deps.model.profile.window,
        "reply": deps.model.profile.reply_tokens,
        "budget": assembled.budget,
        "tokens": assembled.tokens,
        "sections": assembled.usage,
        "request": deps.budget.dialect.encode(assembled.request),
    }


@method("http.open")
async def open_http(call: Call) -> Json:
    return call.daemon.http.invitation()


@method("stop")
async def stop(call: Call) -> Json:
    call.until_answered.callback(call.daemon.stopping.set)
    return {"pid": os.getpid()}


@method("usage")
async def usage(call: Call, days: Annotated[int, Field(ge=1, le=36500)] = 7) -> Json:
    daemon = call.daemon
    today = daemon.caps.today()
    first = date.fromisoformat(today) - timedelta(days=days - 1)
    rows = daemon.ledger.since(first.isoformat())
    hosted = daemon.model.profile.hosted
    if daemon.home.has_agent(call.name):
        async with call.agent() as agent:
            hosted = agent.deps.model.main.profile.hosted
    return {
        "usage": [row.model_dump() for row in rows],
        "today": today,
        "caps": daemon.caps.standing(call.name, hosted=hosted),
        "background_share": BACKGROUND_SHARE,
        "resets": daemon.caps.resets(),
    }
