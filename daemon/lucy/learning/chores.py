"""An agent's idle work, in order. What needs no model does not wait behind an outage."""

from lucy.agent.agent import retry_scrub
from lucy.agent.idle import Chore
from lucy.learning.facts.reader import read_for_facts
from lucy.learning.study import study
from lucy.learning.tidying.core_lines import keep_core_in_step
from lucy.learning.tidying.core_overflow import thin_out_core
from lucy.learning.tidying.digests import keep_digests
from lucy.learning.tidying.promotion import promote
from lucy.learning.tidying.writing import write_digests

CHORES: list[Chore] = [
    retry_scrub,
    thin_out_core,
    keep_digests,
    read_for_facts,
    keep_core_in_step,
    promote,
    study,
    write_digests,
]
