"""Handing a file to whoever the agent is talking with."""

from pathlib import PurePosixPath

from lucy.agent.call_context import CallContext
from lucy.media import LARGEST_FILE, too_large
from lucy.messages import attachment
from lucy.tool_api import ToolError, tool
from lucy_tools import files


@tool
def send_file(agent: CallContext, path: str) -> str:
    """Send the user a file from your workspace as an attachment, such as a report or a photo."""
    data = files.read_bytes(*files.root_of(agent.workspace, agent.folders, path), LARGEST_FILE + 1)
    if problem := too_large(len(data)) if data else "it is empty.":
        raise ToolError(f"it was not sent: {problem}")
    name = PurePosixPath(path).name
    given = {PurePosixPath(one.path).name: one.name for one in agent.deps.store.files.received()}
    agent.files.append(attachment(given.get(name, name), data))
    return "Sent."
