"""One tool call: judged, then run, put to the owner or refused. No call runs any other way."""

from lucy.agent.approvals import grant_for
from lucy.agent.call_context import CallContext
from lucy.agent.caution import doubt_about
from lucy.agent.deps import AgentDeps
from lucy.agent.journal import Journal
from lucy.agent.silence import said_already
from lucy.messages import TurnState
from lucy.model.messages import SPEAK, Json, ToolCall
from lucy.settings.permissions import Action
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.permissions import permission
from lucy.toolbox.toolbox import Result, unwrapped


async def execute(deps: AgentDeps, journal: Journal, turn: TurnState, made: ToolCall) -> None:
    toolbox, call = deps.toolbox, unwrapped(made)
    if turn.running_call == call.id:
        return journal.result(call, Result(deps.prompts("results/interrupted")), state="stopped")
    if (task := deps.tasks.of(turn)) and task.has_ended and call.name != SPEAK:
        return journal.result(call, Result(deps.prompts("results/task_ended")), state="skipped")
    if not (tool := toolbox.get(call.name)):
        known = [one.name for one in deps.permitted(turn.message.rights)]
        return journal.result(call, toolbox.unknown(call.name, known))
    if (arguments := call.parsed()) is None:
        return journal.result(call, toolbox.failure("bad_json"))

    action = judged(deps, turn, tool, arguments)
    wrapper = toolbox.get(made.name) or tool
    if "deny" in (action, judged(deps, turn, wrapper, arguments)):
        return journal.result(call, toolbox.failure("denied", name=call.name))
    if action == "ask" and not journal.was_allowed(call):
        if missing := set(tool.spec.parameters.get("required", ())) - arguments.keys():
            problems = [f"{name}: Field required" for name in sorted(missing)]
            return journal.result(call, toolbox.failure("bad_arguments", problems=problems))
        return journal.ask_owner(call, doubt_about(deps, turn, tool, arguments))

    if not tool.repeatable:
        if deps.store.approvals.holds_up(turn.id):  # it may build on the call that waits
            held = Result(deps.prompts("results/held"), ends_turn=True)
            return journal.result(call, held, state="skipped")
        journal.intend(call)
        await deps.store.database.sync()
    context = CallContext(deps, turn)
    result = await toolbox.run(tool, arguments, context)
    if context.said and (said := await _repeated_nudge(context, journal)):
        context.said.clear()
        result = Result(deps.prompts("results/said_already", said=said), ends_turn=result.ends_turn)
    await deps.store.database.writable()
    return journal.result(call, result, context)


async def execute_within(context: CallContext, tool: BoundTool, arguments: Json) -> Result:
    """A call that a code skill makes. Its edits to memory are committed with the skill's result."""
    deps = context.deps
    action = judged(deps, context.turn, tool, arguments)
    if action == "deny":
        return deps.toolbox.failure("denied", name=tool.name)
    if action == "ask":
        return Result(deps.prompts("learning/code/needs_approval", name=tool.name), failed=True)
    return await deps.toolbox.run(tool, arguments, context)


async def _repeated_nudge(context: CallContext, journal: Journal) -> str | None:
    deps = context.deps
    if context.turn.message.kind != "heartbeat":
        return None
    made = (unwrapped(call).name for step in journal.steps() for call in step.calls)
    return await said_already(
        "\n".join(context.said),
        deps.outbox.recent_nudges(of_guests=deps.is_guests),
        deps.catalogue,
        has_looked=any(map(deps.toolbox.is_searchable, made)),
    )


def judged(deps: AgentDeps, turn: TurnState, tool: BoundTool, arguments: Json) -> Action:
    rights, doubt = deps.rights(turn.message.rights), doubt_about(deps, turn, tool, arguments)
    action = permission(deps.settings.permissions, tool, rights, str(arguments.get("agent")), doubt)
    task = deps.tasks.of(turn) if action == "ask" else None
    return "allow" if task and grant_for(tool.name, arguments) in task.allowed else action
