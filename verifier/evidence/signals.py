"""A model's variables as people read them: the bits of a one-hot number go together."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bnlogic.models.program import BooleanModel, number_names
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import Number
from bnlogic.onehot.numerals import bit_names
from verifier.evidence.display import ShownRun, number_or_bits
from verifier.results import Value


class Signal(NamedTuple):
    name: str
    variables: tuple[int, ...]
    form: Form | None = None

    def value(self, state: Sequence[Number]) -> Value:
        values = [state[variable] for variable in self.variables]
        return number_or_bits(self.form, values) if self.form else values[0]


class SignalTable:
    def __init__(self, run: ShownRun) -> None:
        self._model = model = run.model
        form = run.form or (model.input_form if isinstance(model, BooleanModel) else None)
        self.inputs = self._grouped(model.inputs, form, "input")
        self.printed = self._grouped(model.printed, form and Form(form.system), "output")
        # Other numbers, which the names of their bits give away.
        self.numbers = list(self._named_numbers(Form(form.system))) if form else []
        self.numbers += self._numbered_rows(Form(form.system)) if form else []
        everything = (*self.numbers, *self.printed, *self.inputs)
        self._owner = {variable: each for each in everything for variable in each.variables}

    def of(self, variables: Collection[int]) -> list[Signal]:
        """The signals that the variables are part of, each once."""
        names = self._model.names
        return list(dict.fromkeys(self._owner.get(x) or Signal(names[x], (x,)) for x in variables))

    def ends(self) -> list[int]:
        """The variables of the outputs, the inputs and the other numbers."""
        return [x for each in (*self.printed, *self.inputs, *self.numbers) for x in each.variables]

    def _grouped(self, variables: tuple[int, ...], form: Form | None, role: str) -> list[Signal]:
        names = [self._model.names[variable] for variable in variables]
        if form is None or len(variables) % form.width:
            return [Signal(name, (x,)) for name, x in zip(names, variables, strict=True)]
        return [
            Signal(name, variables[at * form.width : (at + 1) * form.width], form)
            for at, name in enumerate(number_names(names, form, role))
        ]

    def _named_numbers(self, form: Form) -> Iterator[Signal]:
        position = {self._model.names[x]: x for x in self._model.listed}
        first = bit_names("", form)[0]
        for name in (x.removesuffix(first) for x in position if x.endswith(first)):
            bits = bit_names(name, form)
            if all(bit in position for bit in bits):
                yield Signal(name, tuple(position[bit] for bit in bits), form)

    def _numbered_rows(self, form: Form) -> Iterator[Signal]:
        """Predicates h_0, h_1, … that are as many as a form has bits, and start out as one."""
        model, rows = self._model, defaultdict(list)
        for variable in model.listed:
            if found := re.fullmatch(r"(.*?)[_\[]?(\d+)\]?", model.names[variable]):
                rows[found[1]].append((int(found[2][:9]), variable))
        for name, row in rows.items():
            variables = tuple(variable for _, variable in sorted(row))
            if name and len(row) == form.width and model.initial.keys() >= set(variables):
                start = [model.initial[x] for x in variables]
                yield from [Signal(name, variables, form)] * (form.decode(start) is not None)
