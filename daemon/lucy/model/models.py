"""The daemon's gateways, one for each model named, shared by the agents that use it."""

from dataclasses import dataclass, field

from anyio.abc import TaskGroup

from lucy.clock import Clock
from lucy.events import Publish
from lucy.model.embedded.supervisor import EmbeddedEndpoint
from lucy.model.endpoint import Endpoint, NamedEndpoint
from lucy.model.gateway import Gateway
from lucy.model.profile import profile_of
from lucy.model.router import ModelRouter
from lucy.model.spend import SpendCaps
from lucy.prompts import Prompts
from lucy.settings.schema import ModelSettings, Settings

EMBEDDED = "embedded"


@dataclass
class Models:
    settings: Settings
    prompts: Prompts
    caps: SpendCaps
    tasks: TaskGroup
    publish: Publish
    clock: Clock
    _gateways: dict[str, Gateway] = field(default_factory=dict)

    def router(self, agent: str, own_model: str | None) -> ModelRouter:
        """An agent given its own model, perhaps for privacy, is sent to no other."""
        if own_model:
            return ModelRouter(agent, self.gateway(own_model), (), None)
        model = self.settings.model
        background = self.gateway(model.background) if model.background else None
        return ModelRouter(agent, self.gateway(), [*map(self.gateway, model.fallbacks)], background)

    def gateway(self, name: str | None = None) -> Gateway:
        name = name or self.settings.model.name or EMBEDDED
        if name not in self._gateways:
            settings = self.settings.model_copy(update={"model": self._model_settings(name)})
            profile = profile_of(settings)
            endpoint: Endpoint = (
                EmbeddedEndpoint(settings.embedded, profile.window, self.tasks, self.publish)
                if profile.embedded
                else NamedEndpoint(settings.model, profile.window)
            )
            self._gateways[name] = Gateway(profile, endpoint, self.prompts, self.caps, self.clock)
        return self._gateways[name]

    def _model_settings(self, name: str) -> ModelSettings:
        """The address and key in [model] go only to the provider that they were meant for."""
        main = self.settings.model
        chosen = None if name == EMBEDDED else name
        same_provider = (
            "/" in name and name.partition("/")[0] == (main.name or "").partition("/")[0]
        )
        if same_provider or name == (main.name or EMBEDDED):
            vision = main.vision if chosen == main.name else None  # it is said of that model alone
            return main.model_copy(update={"name": chosen, "vision": vision})
        return ModelSettings(name=chosen, reasoning=main.reasoning)
