"""One step of a small model's task.

Left alone, such a model neither reads what it is pointed to nor knows when to stop. So the daemon
reads the files and pages that the task names, hands them over one item at a time, and does all the
waiting. The model is asked only for the step that takes judgement.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from lucy.agent.context.preamble import Preamble
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices
from lucy.agent.guided.tasks import pages
from lucy.agent.guided.tasks.orders import Orders
from lucy.agent.guided.tasks.places import Places
from lucy.agent.guided.tasks.trail import Step, since_last, trail_of
from lucy.agent.guided.tasks.work import Worker
from lucy.agent.schedules.when import find_when, next_due
from lucy.messages import TurnState
from lucy.model.messages import SPEAK, Completion, Json, ToolCall
from lucy.store.rows import Task

LOOK_EVERY = timedelta(hours=1)  # at a page, if the task does not say
MOST_AT_ONCE = 6  # files
MOST_ERRORS = 3  # for one item
REACHED = (
    "Finished as far as "  # the notes, while it goes through files in the order of their names
)


class TaskGuide:
    _task: Task
    _trail: list[Step]

    def __init__(self, deps: AgentDeps, turn: TurnState, preamble: Preamble) -> None:
        rights, listing = turn.message.rights, preamble.listing
        self._deps = deps
        self._turn = turn
        self._orders = Orders(preamble.question)
        self._places = Places(
            self._orders, lambda path: deps.locate(path, rights), deps.folders(rights)
        )
        self._tools = {tool.name: tool.origin for tool in deps.permitted(rights)}
        others = [
            spec
            for spec in (*listing.tools, *listing.hinted)
            if self._tools.get(spec.name) in ("plug-in", "mcp", "code")
        ]
        self._worker = Worker(deps, preamble, self._places, [*self._tools], others)

    async def step(self) -> Completion:
        if not (task := self._deps.tasks.of(self._turn)):
            return Completion()
        self._task, self._trail = task, trail_of(self._deps.store, task)
        item = since_last(self._trail, lambda step: step.ends_an_item)
        has_begun = any(
            step.tool and step.arguments.get("state") != "failed" for step in self._trail
        )
        if not has_begun and (wait := await self._first_wait()):
            return self._update(**wait)
        if self._orders.links:
            return await self._on_page(item)
        if task.folder:  # the news of the folder would tempt it to deal with every file at once
            item = [
                step for step in item if step.tool or not step.result.startswith("[The watched")
            ]
        if any(step.tool for step in item):
            return await self._work(item)
        if items := self._items():
            return _calls(("read_file", {"path": items[0]}))
        if task.folder:
            return self._update(watch_folder=task.folder, notes="")
        return _calls(*reads) if (reads := self._material()) else await self._work(item)

    async def _first_wait(self) -> Json | None:
        orders, places = self._orders, self._places
        if orders.watches_page:
            return None
        if orders.folders and not places.folders() and not orders.moves and not places.files():
            where = {"folder": orders.folders[0], "workspace": self._deps.workspace}
            return {
                "state": "failed",
                "message": self._deps.prompts("guided/tasks/no_folder", **where),
            }
        named = places.folders() if orders.may_wait else []
        if named and (not places.files_in(named[0]) or await self._worker.is_for_later()):
            return {"watch_folder": named[0]}
        is_timed = orders.starts_later and find_when(orders.words, self._deps.memory.clock())
        return {"wait_until": self._next_look()} if is_timed else None

    async def _on_page(self, item: list[Step]) -> Completion:
        orders, prompts = self._orders, self._deps.prompts
        if "read_url" not in self._tools:
            return self._update(state="failed", message=prompts("replies/web_off", tool="read_url"))
        if not (look := [step for step in item if step.tool == "read_url"]):
            return _calls(*(("read_url", {"url": link}) for link in orders.links))
        earlier = pages.looks(self._trail)[:-1]
        whole = [one for one in earlier if not any(step.failed for step in one)]
        if problem := next((step.result for step in look if step.failed), None):
            if not (whole and orders.watches_page):
                return self._update(state="failed", message=problem)
            is_known = any(step.failed for step in earlier[-1])
            return self._update(wait_until=self._next_look(), message="" if is_known else problem)
        if not orders.watches_page:
            return await self._work(item)
        if len(look) == len(orders.links) and (more := pages.further_pages(look)):
            return _calls(*(("read_url", page) for page in more))
        now, before = pages.lines_of(look), pages.lines_of(whole[-1]) if whole else []
        if now == before or (not whole and orders.wants_a_change):
            return self._update(wait_until=self._next_look())
        new, gone = pages.missing_from(before, now), pages.missing_from(now, before)
        news = Step("", {}, prompts("guided/tasks/page", new=new, gone=gone, is_first=not whole))
        is_it = bool(whole) and orders.is_met_by_a_change_in("\n".join([*new, *gone]))
        rest = (step for step in item if step.tool != "read_url")
        return await self._work([news, *rest], may_pass=not is_it)

    def _items(self) -> list[str]:
        """What is left of a watched folder's new files, or of a folder to go through one by one."""
        task, places = self._task, self._places
        if task.folder:
            items = sorted(task.arrived)
        elif self._orders.is_for_each:
            items = [path for folder in places.folders()[:1] for path in places.files_in(folder)]
        else:
            return []
        is_output = self._orders.adds or self._orders.writes
        outputs = places.files() if is_output and not task.folder else []
        reached = task.notes.removeprefix(REACHED)
        return [path for path in items if path > reached and path not in outputs]

    def _material(self) -> list[tuple[str, Json]]:
        """The calls that show it what the task names."""
        places, orders = self._places, self._orders
        inside = [path for folder in places.folders() for path in places.files_in(folder)]
        named = places.files() or ([] if inside or orders.writes or orders.adds else orders.files)
        if len(inside) > MOST_AT_ONCE:
            return [("list_files", {"path": folder}) for folder in places.folders()]
        paths = [*dict.fromkeys([*named, *inside])][:MOST_AT_ONCE]
        return [("read_file", {"path": path}) for path in paths]

    async def _work(self, item: Sequence[Step], *, may_pass: bool = False) -> Completion:
        made = [step for step in item if step.tool]
        if len(errors := [step for step in made if step.failed]) >= MOST_ERRORS:
            return self._give_up(errors[-1].result)
        output = await self._worker.step(
            item, may_pass=may_pass, must_stop=bool(self._turn.repeats)
        )
        if not output.calls:
            return replace(output, text="")
        name, message = output.calls[0].name, (output.calls[0].parsed() or {}).get("message")
        if name == choices.NOT_YET.name:
            chosen = self._update(wait_until=self._next_look())
        elif name == choices.GIVE_UP:
            chosen = self._give_up(str(message))
        elif name == SPEAK and made and made[-1].failed:  # whatever it says, it is not done
            chosen = self._give_up(made[-1].result)
        elif name == SPEAK:
            is_routine = self._orders.is_for_good and not self._orders.tells and len(made) > 1
            chosen = self._go_on("" if is_routine else str(message or ""))
        else:
            chosen = output
        return replace(chosen, usage=output.usage)

    def _give_up(self, problem: str) -> Completion:
        """One bad file does not end a task that has others to deal with."""
        goes_on = self._items()[1:] or (self._task.folder and self._orders.is_for_good)
        return self._go_on(problem) if goes_on else self._update(state="failed", message=problem)

    def _go_on(self, message: str) -> Completion:
        """To the next item, to the next wait, or to the end."""
        task, item = self._task, since_last(self._trail, lambda step: step.ends_an_item)
        read = next((step.arguments["path"] for step in item if step.tool == "read_file"), "")
        if any(path > read for path in self._items()):
            return self._update(notes=REACHED + read, message=message)
        if self._orders.is_for_good and not task.check:
            if task.folder:
                return self._update(watch_folder=task.folder, notes="", message=message)
            if self._orders.watches_page:
                return self._update(wait_until=self._next_look(), message=message)
        return self._update(state="done", message=message)

    def _next_look(self) -> str:
        now = self._deps.memory.clock()
        words = find_when(self._orders.words, now)
        return (next_due(words, now) if words else now + LOOK_EVERY).isoformat(timespec="seconds")

    def _update(self, **values: object) -> Completion:
        return _calls(("task_update", {"id": self._task.id} | values))


def _calls(*calls: tuple[str, Json]) -> Completion:
    made = (ToolCall("", name, json.dumps(given, ensure_ascii=False)) for name, given in calls)
    return Completion(calls=tuple(made))
