"""A claim of `prove` as a machine, which has a run with a bad step if the claim is false."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.models.base import Model
from verifier.errors import Rejected
from verifier.formats.aiger import read_aiger
from verifier.formats.certificate import File, Holds
from verifier.formats.models import is_aiger
from verifier.kernel.runs import Runs, formula_on_state
from verifier.kernel.systems import Labelled, schedule_counter


@dataclass(frozen=True)
class ClaimMachine:
    """A run begins in `start`, for any `parameters`, and has any `inputs` in each step."""

    aig: Aig
    parameters: list[int]
    start: Labelled
    # Leaves, of which `following` and `bad` are functions.
    state: Labelled
    inputs: Labelled
    following: Labelled
    bad: int
    # Settings of the parameters that a search for facts may try. No obligation reads them.
    samples: Sequence[int] = ()


def machine_of(
    claim: Holds,
    file: File,
    models: list[Model],
    example: str | None,
    values: Mapping[str, list[str]],
) -> ClaimMachine:
    if claim.is_of_circuit:
        if file.fix or not is_aiger(file.name):
            raise Rejected("its claim is about an AIGER circuit, in which nothing is fixed")
        return _of_circuit(file)
    if claim.always is None:
        raise Rejected("facts of the kind `invariant` do not prove such a claim")
    return _of_model(Runs(models[0], claim.assume, values), claim.always, example)


def _of_circuit(file: File) -> ClaimMachine:
    """A step is bad if it has a bad signal, and the constraints hold in it and in all before it."""
    aig, circuit = Aig(), read_aiger(file.name, file.data(), [])
    if not circuit.property_names:
        raise Rejected("the circuit has no bad signal and no output")
    labels = [*(f"latch:{at}" for at in range(len(circuit.resets))), "unconstrained"]
    *latches, unconstrained = state = aig.leaves(len(labels))
    inputs = {f"input:{at}": aig.leaf() for at in range(len(circuit.input_names))}
    free = aig.leaves(len(circuit.free_names))
    signals = circuit.split(circuit.logic.build(aig, [*inputs.values(), *latches]))
    counts = aig.all([*signals.constraints, unconstrained ^ 1]) if signals.constraints else TRUE
    start, now, following = (
        dict(zip(labels, bits, strict=True))
        for bits in ([*circuit.start_state(free), FALSE], state, [*signals.following, counts ^ 1])
    )
    return ClaimMachine(
        aig, free, start, now, inputs, following, aig.and_(counts, aig.any(signals.bad))
    )


def _of_model(runs: Runs, always: str, example: str | None) -> ClaimMachine:
    """A step is bad if it is an output round in which the formula is false, or if a node has left
    its list. An input that is not admitted starts as the `example` does, or else as it is.
    """
    aig, model, start = runs.aig, runs.model, runs.start
    if example is not None:
        other = runs.bits_of(model.start_state(runs.read_input(example)))
        pairs = zip(start.items(), other, strict=True)
        start = {label: aig.mux(runs.admitted, x, y) for (label, x), y in pairs}
    clock, due = schedule_counter(aig, "round", model.attention.schedule)
    state = runs.state | {label: aig.leaf() for label in [*clock.zero, "unlisted"]}
    is_due = aig.any(clock.is_at(state, each) for each in due)
    prints = aig.and_(is_due, runs.machine.meets_condition(runs.round))
    fails = aig.and_(prints, runs.holds(formula_on_state("--always", always, model)) ^ 1)
    return ClaimMachine(
        aig,
        runs.parameters.leaves,
        start | clock.zero | {"unlisted": aig.and_(runs.admitted, runs.broken_at_start)},
        state,
        {},
        runs.following | clock.following(state) | {"unlisted": runs.broken},
        aig.or_(fails, state["unlisted"]),
        runs.parameters.samples,
    )
