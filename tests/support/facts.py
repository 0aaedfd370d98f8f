from lucy.memory.cause import Cause
from lucy.store.rows import Fact


async def tell(lucy, text, *facts, replacing=None, ends=None):
    """A message, and facts drawn from it, as (subject, attribute, value). Returns their ids."""
    memory = (await lucy.agent()).memory
    message, ids = memory.keep_message("user", text), []
    for subject, attribute, value in facts:
        fact = Fact(subject=subject, attribute=attribute, value=value, message_id=message.id)
        fact.ends, old = ends, memory.store.facts.get(replacing)
        said, cause = (
            f"{subject}'s {attribute}: {value}",
            Cause("lucy", f"new (message {message.id})"),
        )
        ids.append(memory.archive.add_fact(fact, said, message.time, cause, old).record_id)
    return ids
