"""Random pairs of every kind, equivalent or mutated."""

import math
from itertools import product

import brute_force
import generators
from bnlogic.models.activation import BUILT_IN
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import real
from bnlogic.numbers.system import System
from bnlogic.translate.program_to_network import program_to_network
from support import model
from verifier.formats.models import model_text


def two_programs(rng):
    text = generators.program(rng)
    return text, generators.slowed(text, rng)


def in_binary(rng):
    text = generators.program(rng, inputs=rng.randint(0, 3))
    system = System(*rng.choice([*generators.SMALL_SYSTEMS, (2, 1, 10)]))
    activation = BUILT_IN[rng.choice(["relu", "heaviside"])]
    return text, model_text(program_to_network(model(text), system, activation).network)


def two_networks(rng):
    text = generators.network(rng, inputs=rng.randint(0, 1))
    other = "system {} {} {}".format(*rng.choice(generators.SMALL_SYSTEMS))
    return text, text if rng.random() < 0.6 else other + text[text.index("\n") :]


def mixed_networks(rng):
    """A system (p, q, β) against an IEEE format, where few-valued nodes reach −0, ∞ and NaN."""
    system = rng.choice(generators.SMALL_SYSTEMS[:5])
    text = generators.network(rng, system, rng.randint(0, 1)) if rng.random() < 0.5 else None
    text = text or generators.stepped(rng, system)
    other = text.replace(" + 0*x", "") if rng.random() < 0.7 else text
    return text, generators.in_format(other, rng, rng.choice(list(generators.TINY_FORMATS)))


def in_s(rng):
    """A node that feeds itself, and a program that is a table of it."""
    shape = rng.choice(generators.SMALL_SYSTEMS[:5])
    body = (
        f"{rng.choice(generators.ACTIVATIONS)}({rng.choice(generators.WEIGHTS)}*v + 0.5*v + 0.25)"
    )
    attention = rng.choice(["always", "fixpoint", "every 2", "rounds 1, 3"])
    text = (
        "system {} {} {}\n".format(*shape)
        + f"{generators.BUMP}\nv :- {body}\nattention {attention}\n"
    )
    network, form = model(text), Form(System(*shape))
    rows = [(form.encode(x), form.encode(network.fire(0, [x]))) for x in form.system.members()]

    def rule(bit):
        cubes = [
            " & ".join("!" * (not x) + f"v_{at}" for at, x in enumerate(now))
            for now, then in rows
            if then[bit]
        ]
        return f"v_{bit} :- {' | '.join(cubes) or 'false'}\n"

    return "".join(map(rule, range(form.width))) + f"attention {attention}\n", text


KINDS = {"programs": two_programs, "in-binary": in_binary, "networks": two_networks, "in-S": in_s}


def random_pair(kind, rng):
    """A `mixed` pair can be read only while the tiny formats are among the known ones."""
    texts = list((KINDS | {"mixed": mixed_networks})[kind](rng))
    if rng.random() < 0.6:
        side = rng.randrange(2)
        texts[side] = generators.mutant(texts[side], rng)
    rng.shuffle(texts)
    return texts


def mixed_truth(left, right, first=None):
    """Whether two networks are equivalent, and the most rounds that pass before an output."""
    shared = set(map(real, left.numbers.members())) & set(map(real, right.numbers.members()))
    agree, gap = True, 0
    for given in product(shared, repeat=len(left.inputs)):
        runs = [brute_force.outputs(side, given) for side in (left, right)]
        turn = math.lcm(*(len(run.cycle) or 1 for run in runs))
        enough = sum(len(run.prefix) for run in runs) + 2 * turn + 1
        ours, theirs = (
            [run[at] and list(map(real, run[at][1])) for at in range(min(enough, first or enough))]
            for run in runs
        )
        agree, gap = agree and ours == theirs, max(gap, *(run.gap for run in runs))
    return agree, gap


def written(texts, write):
    return [
        write(name + (".nn" if text.startswith("system") else ".bnl"), text)
        for name, text in zip(("left", "right"), texts, strict=True)
    ]
