"""What one agent works with, gathered so that its parts can share it."""

from dataclasses import dataclass

from lucy.agent.context import Context, Parts, assemble
from lucy.agent.layout import Layout
from lucy.events import Publish
from lucy.memory.mind import Mind
from lucy.model.line import Line
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.store.agent import AgentStore
from lucy.toolbox.toolbox import Toolbox


@dataclass(frozen=True, kw_only=True)
class Desk:
    name: str
    mind: Mind
    model: Line
    toolbox: Toolbox
    layout: Layout
    settings: Settings
    publish: Publish

    @property
    def store(self) -> AgentStore:
        return self.mind.store

    @property
    def prompts(self) -> Prompts:
        return self.layout.prompts

    @property
    def budget(self) -> int:
        return max(self.model.main.budget, self.layout.least_budget)

    def context(self, asking: int | None = None, briefing: str = "") -> Context:
        with self.store.transaction():
            parts = Parts(
                blocks=self.store.blocks.all(),
                summary=self.store.state().summary,
                entries=self.store.window.entries(),
                asking=asking,
                briefing=briefing,
            )
        return assemble(parts, self.layout, self.budget)
