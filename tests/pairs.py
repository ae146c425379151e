"""Random pairs of every kind, equivalent or mutated."""

import generators
from bnlogic.models.activation import BUILT_IN
from bnlogic.numbers.forms import Form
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
    texts = list(KINDS[kind](rng))
    if rng.random() < 0.6:
        side = rng.randrange(2)
        texts[side] = generators.mutant(texts[side], rng)
    rng.shuffle(texts)
    return texts


def written(texts, write):
    return [
        write(name + (".nn" if text.startswith("system") else ".bnl"), text)
        for name, text in zip(("left", "right"), texts, strict=True)
    ]
