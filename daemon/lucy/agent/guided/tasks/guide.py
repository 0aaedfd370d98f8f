"""One step of a small model's task.

Left alone, such a model neither reads what it is pointed to nor knows when to stop. So the daemon
reads the files and pages that the task names, hands them over one item at a time, and does all the
waiting. The model is asked only for the step that takes judgement.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath

from lucy.agent.context.preamble import Preamble
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices
from lucy.agent.guided.tasks import pages
from lucy.agent.guided.tasks.orders import Orders, named_in
from lucy.agent.guided.tasks.trail import Step, since_last, trail_of
from lucy.agent.schedules.when import find_when, read_when
from lucy.agent.tasks import folders
from lucy.agent.tasks.progress import complete_for_task
from lucy.messages import TurnState
from lucy.model.messages import SPEAK, Completion, Json, Message, Request, ToolCall, ToolSpec
from lucy.model.tokens import both_ends
from lucy.store.rows import Task
from lucy.tool_api import ToolError

LOOK_EVERY = timedelta(hours=1)  # at a page, if the task does not say
MOST_AT_ONCE = 6  # files
MOST_ERRORS = 3  # for one item
_READING = ("read_file", "list_files", "read_url", "task_update")


class TaskGuide:
    _task: Task
    _trail: list[Step]

    def __init__(self, deps: AgentDeps, turn: TurnState, preamble: Preamble) -> None:
        self._deps = deps
        self._turn = turn
        self._orders = Orders(preamble.question)
        self._permitted = {tool.name: tool for tool in deps.permitted(turn.message.rights)}
        others = (*preamble.listing.tools, *preamble.listing.hinted)
        self._other_tools = [
            spec
            for spec in others
            if (tool := self._permitted.get(spec.name))
            and tool.origin in ("plug-in", "mcp", "code")
        ]

    async def step(self) -> Completion:
        if not (task := self._deps.tasks.of(self._turn)):
            return Completion()
        self._task, self._trail = task, trail_of(self._deps.store, task)
        if not self._trail and (wait := await self._first_wait()):
            return self._update(**wait)
        if self._orders.links:
            return await self._on_page()
        item = since_last(self._trail, "ends_an_item")
        if not any(step.tool for step in item) and (reads := self._reads()):
            return _calls(*reads)
        return await self._work(item)

    async def _first_wait(self) -> Json | None:
        orders = self._orders
        if orders.watches_page:
            return None
        if orders.may_wait and (named := self._named_folders()):
            empty = [folder for folder in named if not self._files_in(folder)]
            if empty[:1] == named[:1] or await self._is_for_later():
                return {"watch_folder": named[0]}
        is_timed = orders.starts_later and find_when(orders.words, self._deps.memory.clock())
        return {"wait_until": self._next_look()} if is_timed else None

    async def _is_for_later(self) -> bool:
        text = self._deps.prompts("guided/tasks/when", text=self._brief(self._task.text))
        output = await self._ask(
            [Message("user", text)], [choices.START_NOW, choices.WAIT_FOR_FILE]
        )
        return any(call.name == choices.WAIT_FOR_FILE.name for call in output.calls)

    async def _on_page(self) -> Completion:
        orders, prompts = self._orders, self._deps.prompts
        if "read_url" not in self._permitted:
            return self._update(state="failed", message=prompts("replies/web_off", tool="read_url"))
        item = since_last(self._trail, "is_wait")
        if not (look := [step for step in item if step.tool == "read_url"]):
            return _calls(*(("read_url", {"url": link}) for link in orders.links))
        if any(step.result.startswith("Not run") for step in look):  # it waited for an approval
            look = [step for step in look if not step.result.startswith("Not run")] or look
        if not orders.watches_page:
            return await self._work(item)
        if len(look) == len(orders.links) and (
            more := [page for step in look for page in pages.further_pages(step)]
        ):
            return _calls(*(("read_url", page) for page in more))
        earlier = pages.looks(self._trail)[:-1]
        if problem := next((step.result for step in look if step.failed), None):
            if not earlier:
                return self._update(state="failed", message=problem)
            is_known = any(step.failed for step in earlier[-1])
            return self._update(wait_until=self._next_look(), message="" if is_known else problem)
        whole = [one for one in earlier if not any(step.failed for step in one)]
        now, before = pages.lines_of(look), pages.lines_of(whole[-1]) if whole else []
        if not whole or now == before:
            return self._update(wait_until=self._next_look())
        new, gone = pages.missing_from(before, now), pages.missing_from(now, before)
        change = Step("", {}, prompts("guided/tasks/page_changed", new=new, gone=gone))
        return await self._work([change, *(step for step in item if step.tool != "read_url")])

    def _reads(self) -> list[tuple[str, Json]]:
        """The next item's files, with those that the task names as its material."""
        every = folders.names(self._deps.workspace)
        named = named_in(self._orders.words, every)
        if waiting := self._unread_items():
            paths = waiting[:1]
        elif self._watched():
            paths = []
        else:
            inside = [path for one in self._named_folders() for path in self._files_in(one)]
            paths = [*named, *inside] if len(inside) <= MOST_AT_ONCE else named
            if len(inside) > MOST_AT_ONCE:
                return [("list_files", {"path": one}) for one in self._named_folders()]
        return [("read_file", {"path": path}) for path in [*dict.fromkeys(paths)][:MOST_AT_ONCE]]

    def _unread_items(self) -> list[str]:
        """A watched folder's new files, or those of a folder that is gone through one by one."""
        since = since_last(self._trail, "is_wait")
        if folder := self._watched():
            news = "\n".join(step.result for step in since if not step.tool)
            items = [path for path in self._files_in(folder) if path in news]
        elif self._orders.is_for_each:
            items = [path for one in self._named_folders()[:1] for path in self._files_in(one)]
        else:
            return []
        touched = {str(value) for step in since for value in step.arguments.values()}
        return [path for path in items if path not in touched]

    async def _work(self, item: Sequence[Step]) -> Completion:
        made = [step for step in item if step.tool]
        if (
            len(errors := [step for step in made if step.failed and step.tool != "read_file"])
            >= MOST_ERRORS
        ):
            return self._update(state="failed", message=errors[-1].result)
        messages = [
            Message(
                "user", self._deps.prompts("guided/tasks/task", text=self._brief(self._task.text))
            )
        ]
        for step in item:
            if step.tool:
                call = ToolCall("", step.tool, json.dumps(step.arguments, ensure_ascii=False))
                messages.append(Message("assistant", "", (call,)))
            messages.append(
                Message(
                    "user",
                    self._deps.prompts(
                        "guided/tasks/result", step=step, text=self._brief(step.result)
                    ),
                )
            )
        output = await self._ask(messages, self._allowed(made))
        if not output.calls or output.cut_off:
            return replace(output, text="")
        call, given = output.calls[0], output.calls[0].parsed() or {}
        if call.name == choices.NOT_YET.name:
            chosen = self._go_on("", is_over=False)
        elif call.name == SPEAK:
            chosen = self._finish(str(given.get("message", "")), made)
        else:
            chosen = output
        return replace(chosen, usage=output.usage)

    def _allowed(self, made: Sequence[Step]) -> list[ToolSpec]:
        """It changes files only if the task says to, and then cannot finish before it has."""
        orders = self._orders
        done = [step for step in made if step.tool not in _READING and not step.failed]
        is_unchecked = bool(made) and made[-1].tool == "task_update"
        names = ["run_command"] if orders.runs else []
        if orders.changes_files:
            piles_up = orders.adds or orders.is_for_good or orders.is_for_each
            names += ["move_file"] if orders.moves else []
            names += ["append_file" if piles_up and not is_unchecked else "write_file"]
        tools = [choices.TASK_TOOLS[name] for name in names if name in self._permitted]
        is_owed = bool(tools) and (not done or is_unchecked) and not self._turn.repeats
        if (
            not any(step.tool == "read_file" and not step.failed for step in made)
            and not orders.links
        ):
            tools += [choices.TASK_TOOLS["read_file"], choices.TASK_TOOLS["list_files"]]
        may_pass = not done and orders.watches_page
        tools = [] if self._turn.repeats else [*tools, *self._other_tools]
        return [*tools, *[choices.REPLY] * (not is_owed), *[choices.NOT_YET] * may_pass]

    def _finish(self, message: str, made: Sequence[Step]) -> Completion:
        if made and made[-1].failed and made[-1].tool != "read_file":
            return self._update(state="failed", message=made[-1].result)
        is_routine = self._orders.is_for_good and self._orders.changes_files
        return self._go_on("" if is_routine and not self._orders.tells else message, is_over=True)

    def _go_on(self, message: str, *, is_over: bool) -> Completion:
        """To the next item, to the next wait, or to the end."""
        goes_on = not is_over or (self._orders.is_for_good and not self._task.check)
        if self._unread_items():
            return self._update(message=message)
        if goes_on and (folder := self._watched()):
            return self._update(watch_folder=folder, message=message)
        if goes_on and self._orders.watches_page:
            return self._update(wait_until=self._next_look(), message=message)
        return self._update(state="done", message=message)

    async def _ask(self, messages: list[Message], allowed: Sequence[ToolSpec]) -> Completion:
        deps = self._deps
        request = Request(
            instructions=deps.prompts("guided/tasks/work"),
            messages=messages,
            tools=[*allowed, *(spec for spec in self._other_tools if spec not in allowed)],
            allowed=frozenset(spec.name for spec in allowed),
            track="task",
        )
        while deps.model.main.cost(request) > deps.request_limit and len(messages) > 2:
            del messages[1]
        return await complete_for_task(deps.model, request)

    def _watched(self) -> str | None:
        waits = (step.arguments.get("watch_folder") for step in self._trail if step.is_wait)
        return next(filter(None, waits), None)

    def _named_folders(self) -> list[str]:
        return named_in(self._orders.words, folders.subfolders(self._deps.workspace))

    def _files_in(self, folder: str) -> list[str]:
        with suppress(ToolError):
            found = folders.names(self._deps.locate(folder, self._turn.message.rights))
            return [str(PurePosixPath(folder, name)) for name in found]
        return []

    def _next_look(self) -> str:
        now = self._deps.memory.clock()
        words = find_when(self._orders.words, now)
        due = read_when(words, None, now).due if words else now + LOOK_EVERY
        return due.isoformat(timespec="seconds")

    def _brief(self, text: str) -> str:
        return both_ends(text, self._deps.budget.message)

    def _update(self, **values: object) -> Completion:
        given = {name: value for name, value in values.items() if value}
        return _calls(("task_update", {"id": self._task.id} | given))


def _calls(*calls: tuple[str, Json]) -> Completion:
    made = (ToolCall("", name, json.dumps(given, ensure_ascii=False)) for name, given in calls)
    return Completion(calls=tuple(made))
