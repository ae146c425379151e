"""The SAT engine on networks with few start states and large runs."""

import pytest

import brute_force
import verifier
from support import CASES, model

TEXT = (CASES / "slow_for_sat.nn").read_text()


def test_the_case_has_one_cycle_of_period_ten():
    found = verifier.attractors(CASES / "slow_for_sat.nn", engine="sat", timeout=60)
    assert (found.by_period, found.start_count) == ({10: 1}, 73)


@pytest.mark.slow
@pytest.mark.parametrize("change", [("", ""), ("nearest", "truncate"), ("- 3)", "+ 1)")])
def test_it_and_its_neighbours_agree_with_brute_force(change, write):
    text = TEXT.replace(*change)
    truth, path = brute_force.long_run(model(text)), write("m.nn", text)
    found = verifier.attractors(path, basins=True, engine="sat", timeout=60)
    assert sorted((x.period, x.basin) for x in found.attractors) == sorted(
        (len(cycle), basin) for cycle, basin in truth.basins.items()
    )
    assert verifier.transient(path, engine="sat", timeout=60).time == max(truth.times.values())
