"""One tool call: judged, then run, put to the owner or refused. No call runs any other way."""

from lucy.agent.desk import Desk
from lucy.agent.hands import Hands
from lucy.agent.journal import Journal
from lucy.model.messages import Json, ToolCall
from lucy.settings.permissions import Action
from lucy.store.tables import InboxEvent
from lucy.toolbox.permissions import permission
from lucy.toolbox.toolbox import Result, unwrapped
from lucy.toolbox.usable import Usable


async def execute(desk: Desk, journal: Journal, event: InboxEvent, made: ToolCall) -> None:
    toolbox, call = desk.toolbox, unwrapped(made)
    if event.running_call == call.id:
        return journal.result(call, Result(desk.prompts("results/interrupted")))
    if not (tool := toolbox.get(call.name)):
        known = [one.name for one in desk.permitted(event.source)]
        return journal.result(call, toolbox.unknown(call.name, known))
    if (arguments := call.parsed()) is None:
        return journal.result(call, toolbox.failure("bad_json"))

    action = _judged(desk, event, tool, arguments)
    wrapper = toolbox.get(made.name) or tool
    if "deny" in (action, _judged(desk, event, wrapper, arguments)):
        return journal.result(call, toolbox.failure("denied", name=call.name))
    if action == "ask" and not journal.was_allowed(call):
        if missing := set(tool.spec.parameters.get("required", ())) - arguments.keys():
            problems = [f"{name}: Field required" for name in sorted(missing)]
            return journal.result(call, toolbox.failure("bad_arguments", problems=problems))
        return journal.ask_owner(call)

    if not tool.repeatable:
        if desk.store.approvals.holds_up(event.id):  # it may build on the call that waits
            return journal.result(call, Result(desk.prompts("results/held"), ends_turn=True))
        journal.intend(call)
        await desk.store.database.sync()
    hands = Hands(desk, event)
    result = await toolbox.run(tool, arguments, hands)
    await desk.store.database.writable()
    return journal.result(call, result, hands)


async def execute_within(hands: Hands, tool: Usable, arguments: Json) -> Result:
    """A call that a code skill makes. Its edits to memory are committed with the skill's result."""
    desk = hands.desk
    action = _judged(desk, hands.event, tool, arguments)
    if action == "deny":
        return desk.toolbox.failure("denied", name=tool.name)
    if action == "ask":
        return Result(desk.prompts("learning/code/needs_approval", name=tool.name), failed=True)
    return await desk.toolbox.run(tool, arguments, hands)


def _judged(desk: Desk, event: InboxEvent, tool: Usable, arguments: Json) -> Action:
    to = str(arguments.get("agent"))
    return permission(desk.settings.permissions, tool, desk.name, event.source, to)
