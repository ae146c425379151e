"""How two models are set side by side: which inputs they get, and when their outputs agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, agreement
from bnlogic.models.domains import Assumption, Bits, Domain, Forms, Members
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, number_names, shared_prefixes
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import AnySystem, covering, real
from bnlogic.numbers.rounding import converted
from bnlogic.numbers.system import Number, System


class Kind(StrEnum):
    IN_S = "in-S"
    IN_BINARY = "in-binary"
    PROGRAMS = "programs"
    NETWORKS = "networks"


class PairingError(ValueError):
    """The two models fit no kind of pair."""


@dataclass(frozen=True)
class Side:
    """One model of a pair, with its inputs and print list in the pair's order."""

    model: Model
    # For each of the pair's inputs, and each of its outputs, the model's variables for it: one,
    # or the bits of a form.
    inputs: tuple[tuple[int, ...], ...]
    outputs: tuple[tuple[int, ...], ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    # Set where this side reads and prints the other side's numbers as one-hot forms.
    form: Form | None = None
    # Set where the pair's inputs are rounded into this side's system.
    rounds_into: AnySystem | None = None

    def own_inputs(self, given: Sequence[Sequence[Number]]) -> list[Number]:
        """An input of the pair, as the model's own inputs in its own order."""
        values: dict[int, Number] = {}
        for variables, group in zip(self.inputs, given, strict=True):
            spread = self.form.encode(group[0]) if self.form else group
            spread = [converted(self.rounds_into, group[0])] if self.rounds_into else spread
            values.update(zip(variables, spread, strict=True))
        return [values[variable] for variable in self.model.inputs]

    def observed(self, printed: Sequence[Number]) -> list[Number | None]:
        """What is compared of an output, in the pair's order. None stands for bits in no form."""
        value = dict(zip(self.model.printed, printed, strict=True))
        if self.form:
            return [self.form.decode([value[bit] for bit in bits]) for bits in self.outputs]
        return [real(value[variable]) for (variable,) in self.outputs]


@dataclass(frozen=True)
class Pairing:
    kind: Kind
    left: Side
    right: Side
    domain: Domain
    notes: tuple[str, ...]
    assumption: Assumption | None = None
    # For two networks, what takes the place of equal outputs.
    within: Number | None = None
    same_argmax: bool = False

    @property
    def is_relaxed(self) -> bool:
        return self.within is not None or self.same_argmax

    @property
    def has_ieee(self) -> bool:
        return any(isinstance(x.model, Network) and x.model.arithmetic.is_ieee for x in self.sides)

    @property
    def is_plain(self) -> bool:
        """Whether the claim is equal outputs on all inputs, in systems (p, q, β)."""
        rounded = any(side.rounds_into for side in self.sides)
        return not (self.is_relaxed or self.has_ieee or self.assumption or rounded)

    @cached_property
    def agreement(self) -> Condition:
        """The condition that two networks' outputs agree. Its variables are the left's outputs, and
        then the right's.
        """
        return agreement(len(self.left.outputs), self.within, self.same_argmax)

    def agrees(self, left: Sequence[Number], right: Sequence[Number]) -> bool:
        """Whether two outputs agree, given what each side prints."""
        ours, theirs = self.left.observed(left), self.right.observed(right)
        if not self.is_relaxed:
            return ours == theirs
        return self.agreement.holds([value or 0 for value in ours + theirs])

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.left, self.right

    @property
    def naming_side(self) -> Side:
        """The side under whose names an input is reported."""
        if self.kind is Kind.IN_BINARY:
            return self.left if isinstance(self.left.model, BooleanModel) else self.right
        return self.right if self.left.form else self.left


def pair(left: Model, right: Model, by_name: bool = False, round_inputs: bool = False) -> Pairing:
    """Decide the kind of a pair from its widths. Raises PairingError if none fits."""
    kind, domain, notes = _classify(left, right)
    first, second = _side(left, right, kind, domain), _side(right, left, kind, domain)
    if round_inputs and kind is not Kind.NETWORKS:
        raise PairingError("--round-inputs is for two networks")
    if round_inputs and isinstance(domain, Members) and len(domain.systems) > 1:
        if domain.systems[0].base != domain.systems[1].base:
            raise PairingError("--round-inputs needs two systems with one base")
        source = covering(*domain.systems)
        domain, first, second = Members((source,)), _fed(first, source), _fed(second, source)
        notes = [f"inputs range over {source}, and are rounded into each side's system"]
    if len(first.inputs) != len(second.inputs) or len(first.outputs) != len(second.outputs):
        if by_name and not isinstance(domain, Forms) and kind is not Kind.IN_S:
            # A name that one side lacks says more than the widths do.
            _by_name(first, second, domain)
        raise PairingError(_misfit(left, right))
    names = (
        (left.input_names, right.input_names),
        (first.input_names, second.input_names),
        (first.output_names, second.output_names),
    )
    if by_name:
        first, second = _by_name(first, second, domain)
    elif any(ours != theirs and sorted(ours) == sorted(theirs) for ours, theirs in names):
        notes.append(
            "the two sides have the same names in another order and are paired by position; "
            "--by-name pairs them by name"
        )
    if not first.inputs:
        notes.append("there are no inputs, so each side has a single run")
    return Pairing(kind, first, second, domain, tuple(notes))


def _fed(side: Side, source: AnySystem) -> Side:
    assert isinstance(side.model, Network)
    return side if side.model.numbers == source else replace(side, rounds_into=side.model.numbers)


def _classify(left: Model, right: Model) -> tuple[Kind, Domain, list[str]]:
    programs = [model for model in (left, right) if isinstance(model, BooleanModel)]
    networks = [model for model in (left, right) if isinstance(model, Network)]
    if not programs:
        for numbers, bits in (networks, networks[::-1]):
            width = 0 if numbers.arithmetic.is_ieee else Form(numbers.system).width
            if _counts(bits) == tuple(width * count for count in _counts(numbers)):
                note = f"{bits.source} takes and prints the one-hot forms of {numbers.system}"
                return Kind.IN_S, Members((numbers.system,)), [note]
        networks.sort(key=lambda network: network.arithmetic.is_ieee)
        systems = tuple(dict.fromkeys(network.numbers for network in networks))
        notes = [f"inputs range over the values that both {systems[0]} and {systems[-1]} have"]
        return Kind.NETWORKS, Members(systems), notes if len(systems) > 1 else []
    if not networks:
        forms = list(dict.fromkeys(each.input_form for each in programs if each.input_form))
        if len(forms) > 1:
            raise PairingError(_conflict(left, forms[0], right, forms[1]))
        if not forms:
            return Kind.PROGRAMS, Bits(), []
        note = f"a `system` line narrows the inputs to the one-hot forms of {forms[0]}"
        return Kind.PROGRAMS, Forms(forms[0]), [note]
    program, network = programs[0], networks[0]
    if _counts(program) == _counts(network):
        return Kind.IN_BINARY, Bits(), []
    if network.arithmetic.is_ieee:
        system = str(program.input_form.system).strip("()") if program.input_form else "P,Q,B"
        raise PairingError(
            f"{_misfit(left, right)}; {network.numbers} has no one-hot form, "
            f"so a translation needs --system {system}"
        )
    if program.input_form not in (None, Form(network.system)):
        raise PairingError(_conflict(program, program.input_form, network, network.system))
    return Kind.IN_S, Members((network.system,)), []


def _counts(model: Model) -> tuple[int, int]:
    return len(model.inputs), len(model.printed)


def _side(model: Model, other: Model, kind: Kind, domain: Domain) -> Side:
    form = None
    wider = isinstance(other, Network) and len(model.printed) > len(other.printed)
    if (
        kind is Kind.IN_S
        and (isinstance(model, BooleanModel) or wider)
        and isinstance(domain, Members)
    ):
        assert isinstance(domain.systems[0], System)
        form = Form(domain.systems[0])
    input_form = domain.form if isinstance(domain, Forms) else form
    inputs, input_names = _grouped(model, model.inputs, input_form, "input")
    outputs, output_names = _grouped(model, model.printed, form, "output")
    return Side(model, inputs, outputs, input_names, output_names, form)


def _grouped(
    model: Model, variables: tuple[int, ...], form: Form | None, role: str
) -> tuple[tuple[tuple[int, ...], ...], tuple[str, ...]]:
    names = [model.names[variable] for variable in variables]
    if form is None:
        return tuple((variable,) for variable in variables), tuple(names)
    if len(variables) % form.width:
        raise PairingError(
            f"the widths fit no kind of pair: {model.source} has {_widths(model)}, which is "
            f"neither as many as the other side has nor whole numbers of {form}, "
            f"at {form.width} bits each"
        )
    starts = range(0, len(variables), form.width)
    groups = tuple(variables[start : start + form.width] for start in starts)
    return groups, tuple(number_names(names, form, role))


def _by_name(first: Side, second: Side, domain: Domain) -> tuple[Side, Side]:
    """Two programs with the same input predicates share each of those. Otherwise it is numbers
    that are paired, so each needs a name.
    """
    same_bits = set(first.model.input_names) == set(second.model.input_names)
    if isinstance(domain, Forms) and same_bits:
        if _has_system_line(first):
            second = _regrouped(second, first)
        else:
            first = _regrouped(first, second)
    else:
        for side in (first, second):
            _require_names(side, side.inputs, "input")
    for side in (first, second):
        _require_names(side, side.outputs, "printed")

    def order(ours: tuple[str, ...], wanted: tuple[str, ...], role: str) -> list[int]:
        for have, lack, owner, other in (
            (wanted, ours, first, second),
            (ours, wanted, second, first),
        ):
            if missing := sorted(set(have) - set(lack)):
                raise PairingError(
                    f"--by-name: `{missing[0]}` is {role} in {owner.model.source} "
                    f"but not in {other.model.source}"
                )
        if uneven := Counter(wanted) - Counter(ours):
            raise PairingError(
                f"--by-name: `{min(uneven)}` is {role} more often in {first.model.source} "
                f"than in {second.model.source}"
            )
        position = {name: index for index, name in enumerate(ours)}
        return [position[name] for name in wanted]

    inputs = order(second.input_names, first.input_names, "an input")
    outputs = order(second.output_names, first.output_names, "printed")
    return first, replace(
        second,
        inputs=tuple(second.inputs[index] for index in inputs),
        outputs=tuple(second.outputs[index] for index in outputs),
        input_names=first.input_names,
        output_names=first.output_names,
    )


def _has_system_line(side: Side) -> bool:
    return isinstance(side.model, BooleanModel) and side.model.input_form is not None


def _regrouped(side: Side, guide: Side) -> Side:
    """The side with the predicates of each input number as the guide has them."""
    variable = dict(zip(side.model.input_names, side.model.inputs, strict=True))
    groups = tuple(tuple(variable[guide.model.names[bit]] for bit in bits) for bits in guide.inputs)
    if _has_system_line(side) and set(groups) != set(side.inputs):
        raise PairingError(
            f"--by-name: {guide.model.source} and {side.model.source} have the same input "
            "predicates, but not in the same places of their numbers"
        )
    return replace(side, inputs=groups, input_names=guide.input_names)


def _require_names(side: Side, groups: tuple[tuple[int, ...], ...], role: str) -> None:
    if groups and len(groups[0]) > 1:
        bits = [side.model.names[bit] for group in groups for bit in group]
        if shared_prefixes(bits, len(groups[0])) is None:
            raise PairingError(
                f"--by-name: the {role} numbers of {side.model.source} have no names; "
                "a number is called `a` if its bits are all called `a_…`"
            )


def _widths(model: Model) -> str:
    inputs = len(model.inputs)
    return f"{inputs} input{'' if inputs == 1 else 's'} and {len(model.printed)} printed"


def _misfit(left: Model, right: Model) -> str:
    return (
        f"the widths fit no kind of pair: {left.source} has {_widths(left)}, "
        f"{right.source} has {_widths(right)}"
    )


def _conflict(left: Model, ours: object, right: Model, theirs: object) -> str:
    return (
        f"the `system` lines conflict: {left.source} ({_widths(left)}) is in {ours}, "
        f"{right.source} ({_widths(right)}) in {theirs}"
    )
