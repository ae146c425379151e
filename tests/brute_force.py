"""Answers by the definition: every input, every rule in every round, until the run repeats."""

import math
from dataclasses import dataclass, replace
from itertools import count, islice, pairwise, product

from bnlogic.models.attention import Attention, Every
from bnlogic.models.intervals import widened
from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import NAN
from verifier.formats.arguments.conditions import read_condition


@dataclass
class Outputs:
    """`prefix`, and then `cycle` for ever, each turn `period` rounds after the last."""

    prefix: list
    cycle: list
    period: int

    @property
    def gap(self):
        rounds = [0, *(round for round, _ in self.prefix + self.cycle)]
        rounds += [round + self.period for round, _ in self.cycle[:1]]
        return max((later - earlier for earlier, later in pairwise(rounds)), default=0)

    def __getitem__(self, index):
        if index < len(self.prefix):
            return self.prefix[index]
        if not self.cycle:
            return None
        turns, at = divmod(index - len(self.prefix), len(self.cycle))
        return self.cycle[at][0] + turns * self.period, self.cycle[at][1]


def outputs(model, inputs):
    state, schedule = model.start_state(inputs), model.attention.schedule
    seen, found = {}, []
    for round in count():
        if isinstance(schedule, Every):
            phase = round - schedule.start
            phase = phase if phase < 0 else phase % schedule.step
            scheduled = phase == 0
        else:
            phase, scheduled = min(round, schedule.rounds[-1] + 1), round in schedule.rounds
        began = seen.setdefault((phase, *state), round)
        if began != round:
            prefix = [each for each in found if each[0] < began]
            return Outputs(prefix, found[len(prefix) :], round - began)
        following = [model.fire(variable, state) for variable in range(len(state))]
        attentive = following == state if model.attention.fixpoint else model.meets_condition(state)
        if scheduled and attentive:
            found.append((round, tuple(state[variable] for variable in model.printed)))
        state = following
    raise AssertionError


def quick_outputs(model, inputs, count):
    """The first outputs by the plain simulator, for models too large to fire every rule."""
    run = Run(model, inputs)
    return list(islice(iter(run.next_output, None), count))


def differs(program, network, further=6):
    """By the plain simulator on every input, for longer than the network takes to repeat."""
    form = Form(network.system)
    for given in product(list(form.system.members()), repeat=len(network.inputs)):
        run = outputs(network, given)
        count = len(run.prefix) + 2 * len(run.cycle) + further
        ours = quick_outputs(program, [x for v in given for x in form.encode(v)], count)
        theirs = [run[at][1] for at in range(count) if run[at]]
        if [tuple(map(form.decode, form.split(x.values))) for x in ours] != theirs:
            return True
    return False


@dataclass
class Truth:
    # By the left side's input, the index of the first output that differs.
    differences: dict
    delay: int
    # The most rounds that pass before an output.
    gap: int


def compare(left, right, first=None):
    differences, delay, gap = {}, 1, 0
    for own_inputs, views in _inputs(left, right):
        ours, theirs = outputs(left, own_inputs[0]), outputs(right, own_inputs[1])
        gap = max(gap, ours.gap, theirs.gap)
        turn = math.lcm(len(ours.cycle) or 1, len(theirs.cycle) or 1)
        enough = len(ours.prefix) + len(theirs.prefix) + 2 * turn + 1
        for index in range(min(enough, first or enough)):
            a, b = ours[index], theirs[index]
            if a is None and b is None:
                break
            if a is None or b is None or views[0](a[1]) != views[1](b[1]):
                differences[tuple(own_inputs[0])] = index
                break
            delay = max(delay, _ratio(a[0], b[0]))
        if ours.cycle and theirs.cycle:
            speeds = ours.period * len(theirs.cycle), theirs.period * len(ours.cycle)
            delay = max(delay, _ratio(*speeds))
    return Truth(differences, delay, gap)


def _ratio(x, y):
    return math.ceil(max(x, y) / min(x, y)) if x and y else 1


def _inputs(left, right):
    """Each side's inputs, and the functions that make the two sides' outputs comparable."""
    networks = [each for each in (left, right) if isinstance(each, Network)]
    widths = [(len(each.inputs), len(each.printed)) for each in (left, right)]
    if widths[0] != widths[1]:
        form = Form(networks[0].system)

        def forms(values):
            return tuple(bit for value in values for bit in form.encode(value))

        for values in product(list(form.system.members()), repeat=len(networks[0].inputs)):
            if left is networks[0]:
                yield (values, forms(values)), (forms, tuple)
            else:
                yield (forms(values), values), (tuple, forms)
        return
    groups, size = [(0,), (1,)], 1
    if len(networks) == 2:
        groups = [(x,) for x in set(left.system.members()) & set(right.system.members())]
    elif not networks and (form := left.input_form or right.input_form):
        groups, size = [form.encode(x) for x in form.system.members()], form.width
    for chosen in product(groups, repeat=len(left.inputs) // size):
        values = [value for group in chosen for value in group]
        yield (values, values), (tuple, tuple)


@dataclass
class LongRun:
    # Each attractor, as its states from the least on, with its basin.
    basins: dict
    # By start, its transient time.
    times: dict


def start_inputs(model):
    groups = [(0,), (1,)]
    if isinstance(model, Network):
        groups = [(x,) for x in model.numbers.members()]
    elif (form := model.input_form) and form.raw:
        groups = [x for x in product((0, 1), repeat=form.width) if form.decode(x) is not None]
    elif form:
        groups = [form.encode(x) for x in form.system.members()]
    chosen = product(groups, repeat=len(model.inputs) // len(groups[0]))
    return [tuple(x for group in each for x in group) for each in chosen]


def path_of(model, state):
    """The states of a run up to its first repetition, and the round in which its cycle begins."""
    seen, state = {}, tuple(state)
    while state not in seen:
        seen[state] = len(seen)
        state = tuple(model.fire(variable, state) for variable in range(len(state)))
    return list(seen), seen[state]


def orbit(model, inputs):
    return path_of(model, model.start_state(inputs))


def long_run(model, starts=None):
    basins, times = {}, {}
    for inputs in start_inputs(model) if starts is None else starts:
        states, entry = orbit(model, inputs)
        cycle = states[entry:]
        least = cycle.index(min(cycle))
        key = tuple(cycle[least:] + cycle[:least])
        basins[key], times[inputs] = basins.get(key, 0) + 1, entry
    return LongRun(basins, times)


def halts_on(model, inputs):
    at_rest = replace(model, attention=Attention(fixpoint=True))
    ours, wanted = outputs(model, inputs), outputs(at_rest, inputs)
    return wanted[0] is not None and all(ours[at] == wanted[at] for at in range(12))


def output_states(model, inputs):
    found = outputs(replace(model, printed=range(len(model.names))), inputs)
    return found.prefix + found.cycle


def condition(text, subject, names):
    return read_condition("test", text, subject, {name: at for at, name in enumerate(names)})


def admitted_runs(model, assume):
    assumed = condition(assume, model, model.input_names)
    if isinstance(model, Network):
        assumed = widened(assumed, [model.numbers], len(model.inputs)).condition
    admitted = filter(assumed.holds, start_inputs(model))
    return {given: output_states(model, given) for given in admitted}


def failing_rounds(model, always, runs):
    claim = condition(always, model, model.names)
    return {
        given: [at for at, x in run if not claim.holds(x) or NAN in [x[v] for v in claim.variables]]
        for given, run in runs.items()
    }


class AsciiCircuit:
    """An .aag file without symbols, read and run by nothing of the product's."""

    def __init__(self, text):
        header, *lines = text.splitlines()
        _, inputs, latches, outputs, gates, bad, constraints, *_ = (
            *map(int, header.split()[1:]),
            0,
            0,
        )
        rows = ([int(word) for word in line.split()] for line in lines)
        self.inputs, self.latches, outputs, bad, self.constraints, gates = (
            list(islice(rows, each)) for each in (inputs, latches, outputs, bad, constraints, gates)
        )
        self.bad, self.gates = bad or outputs, {own: operands for own, *operands in gates}

    def starts(self):
        resets = [[*row, 0][2] for row in self.latches]
        return set(product(*([reset] if reset < 2 else [0, 1] for reset in resets)))

    def step(self, state, given):
        """The next state and the bad signals, or None if a constraint is false."""
        leaves = [row[0] for row in self.inputs + self.latches]
        values = {0: 0} | dict(zip(leaves, (*given, *state), strict=True))

        def value(literal):
            if literal & ~1 not in values:
                values[literal & ~1] = min(map(value, self.gates[literal & ~1]))
            return values[literal & ~1] ^ literal & 1

        if not all(value(row[0]) for row in self.constraints):
            return None
        return tuple(value(row[1]) for row in self.latches), [value(row[0]) for row in self.bad]

    def earliest_bad_round(self):
        fresh, seen = self.starts(), set()
        for round in count():
            seen |= fresh
            settings = product(fresh, product((0, 1), repeat=len(self.inputs)))
            steps = [step for setting in settings if (step := self.step(*setting))]
            if any(any(bad) for _, bad in steps):
                return round
            if not (fresh := {state for state, _ in steps} - seen):
                return None
        raise AssertionError

    def accepts(self, witness):
        status, violated, *rows, end = witness.splitlines()
        state, *inputs = (tuple(map(int, row)) for row in rows)
        valid = (status, end) == ("1", ".") and state in self.starts()
        for given in inputs:
            if (step := self.step(state, given)) is None:
                return False
            state, bad = step
        return valid and bad[int(violated[1:])] == 1
