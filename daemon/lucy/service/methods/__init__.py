"""The one table of methods that every channel calls. Importing a module registers its methods."""

from lucy.service.methods import (  # noqa: F401
    agents,
    conversation,
    curation,
    files,
    forgetting,
    handovers,
    importing,
    inbox,
    inspection,
    lessons,
    pairing,
    practice,
    schedules,
    skills,
    tasks,
    tools,
    transcript,
    transfer,
)
