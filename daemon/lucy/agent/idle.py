"""Work saved for when nobody is waiting. A message interrupts it, and nothing is lost."""

from dataclasses import replace

import structlog

from lucy.agent import compaction
from lucy.agent.desk import Desk
from lucy.model.failures import ModelError
from lucy.model.messages import Message

log = structlog.get_logger()


async def tidy(desk: Desk) -> bool:
    """Fold edits into the head and old messages into the summary. False if the model failed."""
    desk.mind.core.refresh_head()
    context = desk.context()
    crowded = context.pressure >= compaction.COMPACT_WHEN_IDLE_AT and desk.store.state().warned
    return await compaction.summarise(desk, compaction.oldest_half(context) if crowded else ())


async def warm(desk: Desk) -> None:
    """Have the embedded model read the context now, so that the next message need not wait."""
    request = desk.context().request
    messages = [*request.messages, Message("user", "")]
    try:
        await desk.model.complete(
            replace(request, messages=messages, max_tokens=1, purpose="warm-up")
        )
    except ModelError as error:
        log.warning("warm-up.failed", reason=error.summary)
