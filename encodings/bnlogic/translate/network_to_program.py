"""A network as a program that is equivalent to it in S.

Each node is a row of registers, which hold its one-hot form. Blocks of one-hot arithmetic compute
the next values from them. When the slowest has settled, a ring of clock predicates ticks and every
register loads, so one round of the network is a fixed period of the program.
"""

from collections.abc import Sequence
from itertools import count

from bnlogic.models.attention import Attention
from bnlogic.models.base import distinct
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.operations import Plan
from bnlogic.models.program import Program
from bnlogic.models.round_plans import apply_plans
from bnlogic.models.terms import ALWAYS, if_else, substitute
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.onehot.blocks import include_plan
from bnlogic.onehot.builder import Builder
from bnlogic.onehot.numerals import bit_names


def network_to_program(network: Network) -> tuple[Program, int]:
    """The program, and how many of its rounds make one of the network's."""
    form = Form(network.system)
    builder, serial = Builder(len(network.nodes) * form.width), count(1)
    starts = range(0, len(builder.inputs), form.width)
    state: list[Sequence[Formula]] = [builder.inputs[at : at + form.width] for at in starts]

    def apply(node: int | None, plan: Plan, inputs: list[Sequence[Formula]]) -> Sequence[Formula]:
        owner = f"attention{next(serial)}" if node is None else network.names[node]
        return include_plan(builder, plan, network.arithmetic, f"{owner}_", inputs)

    following, condition, tests = apply_plans(network, state, apply)
    condition = substitute(condition, lambda atom: tests[atom][0])
    period = 1 if following == state and not builder.rules else max(builder.rounds, 1) + 1
    first = len(builder.inputs) + len(builder.rules)
    clock = range(first, first + period if period > 1 else first)
    tick = (clock[-1],) if clock else ALWAYS
    loaded = [bit for bits in following for bit in bits]
    registers = [if_else(tick, new, old) for new, old in zip(loaded, builder.inputs, strict=True)]

    initial: dict[int, Number] = dict.fromkeys(range(len(registers), clock.stop), 0)
    initial |= dict.fromkeys(clock[:1], 1)
    for node, value in network.initial.items():
        initial.update(enumerate(form.encode(value), starts[node]))
    names = [bit for name in network.names for bit in bit_names(name, form)]
    names += [*builder.names, *(f"clock_{phase}" for phase in range(len(clock)))]
    schedule = network.attention.schedule.stretched(period, builder.ready([condition]))
    program = Program(
        names=distinct(names),
        rules=(*registers, *builder.rules, *((clock[at - 1],) for at in range(len(clock)))),
        initial=initial,
        printed=tuple(bit for node in network.printed for (bit,) in state[node]),
        attention=Attention(schedule, None if condition == ALWAYS else condition),
        input_form=form,
    )
    return program, period
