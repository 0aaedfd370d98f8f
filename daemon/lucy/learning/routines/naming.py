"""All that the model is asked about a routine: what to call it, and what it is for."""

from pydantic import BaseModel

from lucy.agent.values import holds
from lucy.learning.asking import Asker
from lucy.learning.routines.routine import Routine
from lucy.model.tokens import clip

LONGEST_DESCRIPTION = 40  # tokens


class Naming(BaseModel):
    name: str
    description: str


async def name_for(asker: Asker, routine: Routine) -> Naming:
    """The last call is the point of a routine, so it stands in for a name that will not do."""
    last = routine.tools[-1]
    answer = await asker.ask("name", Naming, routine=routine) or Naming(name=last, description="")
    varying = [values for values in routine.given.values() if values[0] != values[-1]]

    def general(text: str) -> str:
        words = text.replace("_", " ")
        is_particular = any(holds(words, value) for values in varying for value in values)
        return "" if is_particular else " ".join(text.split())

    is_copied = "noun" in answer.name.lower().split("_")  # from the prompt's "verb_and_noun"
    name = last if is_copied else general(answer.name) or last
    description = general(answer.description) or f"{name.replace('_', ' ').capitalize()}."
    return Naming(name=name, description=clip(description, LONGEST_DESCRIPTION))
