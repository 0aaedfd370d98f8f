"""The built-in tools. Those here reach into the loop; the rest use the public API alone."""

from dataclasses import replace
from functools import cache

from lucy.agent.tools import finding, guests, messaging, sending, skills, tasks
from lucy.model.messages import ToolSpec
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.functions import bind_tool, tools_in
from lucy_tools import archive, core, pace, recall, schedule, workspace


def core_specs(*, for_guests: bool = False) -> list[ToolSpec]:
    tools = (*built_in_tools(), *(guests_tools() if for_guests else ()))
    return [tool.spec for tool in tools if tool.showing == "always"]


@cache
def guests_tools() -> tuple[BoundTool, ...]:
    """What a guest's agent has as well."""
    return (bind_tool(guests.hand_over, "memory", "always"),)


@cache
def built_in_tools() -> tuple[BoundTool, ...]:
    memory = [tool for module in (core, archive, recall, pace) for tool in tools_in(module)]
    rare = (schedule.list_schedules, schedule.cancel_schedule, *tools_in(tasks))
    return (
        *(bind_tool(tool, "memory", "always") for tool in (*memory, schedule.schedule)),
        *(bind_tool(tool, "memory", "on_demand") for tool in rare),
        *(bind_tool(tool, "finding", "with_others") for tool in tools_in(finding)),
        bind_tool(skills.skill_view, "finding", "with_others"),
        bind_tool(skills.skill_manage, "skills", "on_demand"),
        *(bind_tool(tool, "workspace", "on_demand") for tool in tools_in(workspace)),
        bind_tool(sending.send_file, "workspace", "on_demand"),
        bind_tool(messaging.message_agent, "agents"),
    )


def as_configured(tool: BoundTool, settings: Settings, prompts: Prompts) -> BoundTool:
    """The description of run_command says what its sandbox allows."""
    if (tool.origin, tool.name) != ("workspace", "run_command"):
        return tool
    purpose = tool.spec.description
    told = prompts("offers/command", description=purpose, workspace=settings.workspace)
    spec = replace(tool.spec, description=" ".join(told.split()))
    return replace(tool, spec=spec, purpose=purpose)
