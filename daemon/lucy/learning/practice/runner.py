"""Running one task in a throwaway agent, which has the real one's persona, skills and lessons,
the suite's tools, and no way to the outside. The real agent's conversation is left alone."""

import json
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from anyio.to_thread import run_sync

from lucy.agent.call_context import CallContext
from lucy.agent.deps import AgentDeps
from lucy.agent.journal import Journal
from lucy.agent.turn import Turn
from lucy.errors import InvalidInputError
from lucy.learning.code.source import FlawError
from lucy.learning.code.tools import SkillSource, by_function, calls_in, usable_skills
from lucy.learning.practice.exploring import Explorer, make_call
from lucy.learning.practice.runs import Calls, Run, Setup
from lucy.learning.practice.suite import Suite, Task
from lucy.learning.routines.values import renewed
from lucy.learning.study import Learner
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.messages import Incoming, Text, TurnState
from lucy.model.failures import ModelError, OutageError
from lucy.model.messages import Completion, ToolCall
from lucy.model.router import PracticeRouter
from lucy.store.rows import Episode, Step
from lucy.store.sqlite.agent import AgentStore
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.plugins import load_file
from lucy.toolbox.sandbox.process import Outcome
from lucy.toolbox.toolbox import Toolbox

# Of the real agent's tools, those that cannot reach past the throwaway one.
_CONTAINED = ("memory", "finding", "skills", "workspace")
_COULD_NOT_RUN = (126, 127)  # the shell's codes
LONGEST_ANSWER = 30_000  # characters; a variable's size is limited


class PracticeRunner:
    def __init__(self, deps: AgentDeps, suite: Suite, tools: Sequence[BoundTool]) -> None:
        self.deps = deps
        self.memory = deps.memory
        self.learner = Learner(deps, tools)
        self.asker = self.learner.asker
        self.suite = suite
        self.tools = tools
        self.target = suite.target or deps.settings.learning.target
        self._checker = deps.sandbox.trusting()

    @property
    def plain(self) -> list[BoundTool]:
        """Every tool but the code skills."""
        own = [tool for tool in self.deps.toolbox.tools if tool.origin in _CONTAINED]
        return list({tool.name: tool for tool in (*own, *self.tools)}.values())

    def code(self, drafts: Sequence[SkillSource] = ()) -> Sequence[BoundTool]:
        """The code skills that work with this suite's tools and target."""
        sources = [*drafts, *self.deps.store.lessons.in_use("code", "text")]
        return usable_skills(sources, self.plain, self.target, self.deps.settings)[0]

    @classmethod
    async def set_up(cls, deps: AgentDeps, suite: Suite) -> "PracticeRunner":
        await deps.toolbox.refresh()
        tools, problem = (
            await run_sync(load_file, suite.tools) if suite.tools.exists() else ([], "")
        )
        if problem:
            raise InvalidInputError(f"Cannot load {suite.tools}: {problem}")
        runner = cls(deps, suite, tools)
        for task in suite.tasks:
            runner.demo_of(task)
        return runner

    def demo_of(self, task: Task) -> Calls:
        try:
            calls = calls_in(task.demo, by_function(self.plain)) if task.demo else []
        except FlawError as flaw:
            reason = flaw.explain(self.deps.prompts)
            raise InvalidInputError(f"The demo of task {task.id} cannot be run. {reason}") from None
        return [(tool.name, arguments) for tool, arguments in calls]

    async def run(self, task: Task, setup: Setup | None = None) -> Run:
        """An outage or the spend cap raises. Any other error counts as a failed run."""
        setup = setup or Setup()
        async with self._temporary_agent(setup) as (deps, router):
            if setup.way == "alone":
                episode, answer, remarks = await _run_turns(deps, task, setup)
            else:
                episode, remarks = await self._run_calls(deps, task, setup), []
                answer = episode.answer
            checked = await self._check(deps, task, answer)
        passed, output = checked.code == 0, checked.output.strip()[-2000:]
        episode.source, episode.judge, episode.stage = "practice", "checker", "studied"
        episode.verdict = "success" if passed else "failure"
        if checked.code in _COULD_NOT_RUN:  # perhaps a script that the task was to write
            episode.verdict, episode.shown, episode.steps = None, [], []
            output = f"The check could not run, so nothing is learned: {' '.join(output.split())}"
        episode.note = deps.prompts("learning/checked", output=output, remarks=remarks)
        return Run(
            id=task.id,
            passed=passed,
            steps=router.calls,
            tokens=router.tokens,
            answer=answer,
            check_output=output,
            way=setup.way,
            story=episode.model_dump(mode="json", exclude={"id", "event_id"}),
        )

    async def _check(self, deps: AgentDeps, task: Task, answer: str) -> Outcome:
        variables = {"LUCY_ANSWER": answer[:LONGEST_ANSWER].replace("\0", "")}
        return await self._checker.run(task.check, deps.workspace, env=variables)

    async def _run_calls(self, deps: AgentDeps, task: Task, setup: Setup) -> Episode:
        """With no turn of the model's, so the last result stands as the answer."""

        async def is_done(answer: str) -> bool:
            return (await self._check(deps, task, answer)).code == 0

        turn = _ask(deps, task.request)
        context, episode = CallContext(deps, turn), deps.episodes.episode_of(turn)
        if setup.way == "explored":
            has_files = self.suite.files.is_dir() or not self.tools
            own = [tool for tool in self.plain if has_files and tool.origin == "workspace"]
            explorer = Explorer(context, [*self.tools, *own], is_done, setup.seed)
            episode.steps = await explorer.explore(setup.opening)
        else:
            steps: list[Step] = []
            for name, arguments in setup.opening:
                results = [step["result"] for step in steps]
                given = renewed(arguments, task.request, setup.recorded, results)
                steps.append(await make_call(context, name, given))
            episode.steps = steps
        episode.answer = episode.steps[-1]["result"] if episode.steps else ""
        return episode

    @asynccontextmanager
    async def _temporary_agent(
        self, setup: Setup
    ) -> AsyncIterator[tuple[AgentDeps, PracticeRouter]]:
        real = self.deps
        real.memory.scratch.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=real.memory.scratch, ignore_cleanup_errors=True
        ) as name:
            folder = Path(name)
            await run_sync(self._lay_out, folder, self._skills(setup))
            store = await run_sync(AgentStore, folder)
            async with aclosing(
                AgentMemory(store, real.memory.index.embedder, real.memory.clock)
            ) as memory:
                for block in real.store.blocks.all():
                    memory.core.write(
                        memory.core.block(block.name), block.text, Cause("lucy", "copied")
                    )
                memory.core.refresh_head()
                kinds = real.experience.kinds if setup.kinds is None else setup.kinds
                router = PracticeRouter(real.model, setup.temperature, setup.max_steps)
                background = real.settings.background.model_copy(update={"learning": True})
                recall = real.settings.memory.model_copy(update={"auto_recall": False})
                workspace = real.settings.workspace.model_copy(update={"folders": ()})
                deps = replace(
                    real,
                    memory=memory,
                    model=router,
                    toolbox=Toolbox(await self._tools(setup, kinds), [], real.prompts),
                    experience=replace(real.experience, kinds=kinds, notes=setup.notes),
                    settings=real.settings.model_copy(
                        update={"background": background, "memory": recall, "workspace": workspace}
                    ),
                    publish=lambda _: None,
                )
                yield deps, router

    async def _tools(self, setup: Setup, kinds: Collection[str]) -> list[BoundTool]:
        code = self.code() if "code" in kinds and not await self.deps.sandbox.problem() else ()
        return list({tool.name: tool for tool in (*self.plain, *code, *setup.tools)}.values())

    def _skills(self, setup: Setup) -> dict[str, Path | None]:
        skills: dict[str, Path | None] = {s.name: s.folder for s in self.deps.memory.skills.all()}
        if setup.kinds is not None and "workflow" not in setup.kinds:
            learned = self.deps.store.lessons.in_use("workflow", "title")
            skills |= {name: None for _, name in learned}
        return skills | dict(setup.skills)

    def _lay_out(self, folder: Path, skills: Mapping[str, Path | None]) -> None:
        if self.suite.files.is_dir():
            shutil.copytree(self.suite.files, folder / "workspace", symlinks=True)
        (folder / "workspace").mkdir(exist_ok=True)
        (folder / "skills").mkdir()
        for name, place in skills.items():
            if place:
                (folder / "skills" / name).symlink_to(place)


async def _run_turns(deps: AgentDeps, task: Task, setup: Setup) -> tuple[Episode, str, list[str]]:
    """The episode, the whole answer, and the answers from before each recheck."""
    first = last = await _turn(deps, task.request, setup.opening)
    episode, remarks = deps.episodes.episode_of(first), []
    for _ in range(setup.rechecks):  # sequential MaTTS
        remarks.append(deps.episodes.answer_of(last))
        last = await _turn(deps, deps.prompts("learning/recheck"))
        episode.steps = episode.steps + deps.episodes.episode_of(last).steps
    episode.answer, replies = deps.episodes.answer_of(last), deps.store.outbox.of_turn(last.id)
    return episode, replies[-1].text if replies else "", remarks


def _ask(deps: AgentDeps, text: str) -> TurnState:
    return deps.store.inbox.add(Incoming(parts=(Text(text),), time=deps.memory.clock()))


async def _turn(deps: AgentDeps, text: str, opening: Calls = ()) -> TurnState:
    turn = _ask(deps, text)
    if opening:
        journal = Journal(deps, turn)
        journal.open()
        calls = (ToolCall("", name, json.dumps(arguments)) for name, arguments in opening)
        journal.step(Completion(calls=tuple(calls)))
    try:
        await Turn(deps, turn).run()
    except OutageError:
        raise
    except ModelError:
        Journal(deps, turn).close()
    return turn
