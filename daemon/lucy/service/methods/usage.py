"""What model calls have cost."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from lucy.model.messages import Json
from lucy.service.methods.table import Call, method


@method("usage")
async def usage(call: Call, days: Annotated[int, Field(ge=1, le=36500)] = 7) -> Json:
    daemon = call.daemon
    first = date.fromisoformat(daemon.purse.today()) - timedelta(days=days - 1)
    return {"usage": [row.model_dump() for row in daemon.ledger.since(first.isoformat())]}
