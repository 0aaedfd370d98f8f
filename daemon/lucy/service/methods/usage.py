"""What model calls have cost."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from lucy.model.messages import Json
from lucy.service.methods.table import Call, method


@method("usage")
async def usage(call: Call, days: Annotated[int, Field(ge=1, le=36500)] = 7) -> Json:
    daemon = call.daemon
    today = daemon.caps.today()
    first = date.fromisoformat(today) - timedelta(days=days - 1)
    rows = daemon.ledger.since(first.isoformat())
    return {"usage": [row.model_dump() for row in rows], "today": today}
