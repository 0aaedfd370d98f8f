"""Files on the socket. Those that come in are inline, and those that go out are fetched by id."""

import base64
from functools import partial

from anyio.to_thread import run_sync
from pydantic import BaseModel, ConfigDict

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.media import from_base64, plain_name
from lucy.messages import File, attachment
from lucy.model.messages import Json
from lucy.service.methods.table import Id, Label, agent_method


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label
    data: str

    def file(self) -> File:
        if (data := from_base64(self.data)) is None:
            raise InvalidInputError(f"The data of {plain_name(self.name)} is not base64.")
        return attachment(self.name, data)


@agent_method("file.get")
async def get(agent: Agent, id: Id, scaled: bool = False) -> Json:
    if not (row := agent.store.files.get(id)) or not row.size:
        raise InvalidInputError(f"No file {id} is kept. Ask the agent to send it again.")
    stored = agent.store.files.stored(row)
    if scaled and (jpeg := await run_sync(partial(agent.store.files.data, id, scaled=True))):
        smaller = {"media_type": "image/jpeg", "size": len(jpeg)}
        return stored.listed | smaller | {"data": base64.b64encode(jpeg).decode()}
    return stored.listed | {"data": base64.b64encode((await run_sync(stored.read)).data).decode()}
