"""The built-in tools. Those here reach into the loop; the rest use the public API alone."""

from functools import cache

from lucy.agent.tools import finding, messaging, skills
from lucy.model.messages import ToolSpec
from lucy.toolbox.functions import tools_in, usable
from lucy.toolbox.usable import Usable
from lucy_tools import archive, core, pace, recall, schedule, workspace


def core_specs() -> list[ToolSpec]:
    return [tool.spec for tool in built_in_tools() if tool.showing == "always"]


@cache
def built_in_tools() -> tuple[Usable, ...]:
    memory = [tool for module in (core, archive, recall, pace) for tool in tools_in(module)]
    rare = (schedule.list_schedules, schedule.cancel_schedule)
    return (
        *(usable(tool, "memory", "always") for tool in (*memory, schedule.schedule)),
        *(usable(tool, "memory", "on_demand") for tool in rare),
        *(usable(tool, "finding", "with_others") for tool in tools_in(finding)),
        usable(skills.skill_view, "finding", "with_others"),
        usable(skills.skill_manage, "skills", "on_demand"),
        *(usable(tool, "workspace", "on_demand") for tool in tools_in(workspace)),
        usable(messaging.message_agent, "agents"),
    )
