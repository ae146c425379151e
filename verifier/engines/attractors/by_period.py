"""A partial answer: the exact number of attractors of each period that simulation has met.

Where every state on a cycle is reached, such a count needs no bound on the transient time. That
there is no other period is never proved here.
"""

from bnlogic.aig.dynamics import Core, Dynamics
from bnlogic.lowering.inputs import SAMPLE_LANES
from verifier.engines.attractors.frames import TooLong, most_rounds
from verifier.engines.attractors.questions import Counted, LongRunQuery, Report, Seen
from verifier.engines.attractors.resynthesis import resynthesised
from verifier.engines.attractors.surveys import survey
from verifier.engines.attractors.tallies import Ends, Periodic
from verifier.errors import GaveUp


def solve(system: Dynamics, query: LongRunQuery, report: Report) -> GaveUp:
    assert system.closed
    probes = LongRunQuery(query.ask, condition=query.condition).probes(system)
    core, seen = Core(resynthesised(system), probes), Seen()
    survey(core.system, system.samples, SAMPLE_LANES, most_rounds(core.system), seen)
    report((sorted(seen.periods), 0))
    for period in sorted({1, *seen.periods}):
        try:
            tally = Periodic(Ends(core.system, 0, core.probes), period).tally(0)
        except TooLong:
            break
        report(Counted(period, tally.groups.total()))
    return GaveUp("")
