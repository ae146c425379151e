"""A model's start states under `--assume`, and a long-run question's formulas and names."""

import csv
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from bnlogic.aig.aig import Aig
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, all_of, no_nan
from bnlogic.models.domains import Assumption, flat, start_count, start_domain
from bnlogic.models.fixing import with_fixed
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.system import Number
from bnlogic.reference.comparisons import Symbolic, lower_condition
from verifier.checks.assumptions import assumption_of
from verifier.checks.logits import check_claim
from verifier.engines.solvers import counting
from verifier.engines.solvers.sat import Solver
from verifier.errors import NO_REPLAY, InputError, ToolFault
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown

# Several names, or text with commas between them.
NameList = str | Sequence[str]


class Starts:
    """The start states of a model's inputs, or of those among them of which a formula is true."""

    def __init__(self, model: Model, assume: str | None, flag: str, notes: list[str]) -> None:
        self.model, self._assumption = model, None
        narrowed, left = model, None
        if assume is not None:
            places = {name: at for at, name in enumerate(model.input_names)}
            domain, count = start_domain(model)
            names = model.input_names[:: len(model.inputs) // count] if count else []
            condition = read_condition(flag, assume, model, places)
            self._assumption = assumption_of(condition, domain, names, flag, notes)
            narrowed, left = _narrowed(model, self._assumption)
        self.lowered, self._is_narrowed_in_full = LoweredModel(narrowed, left), left is None

    def count(self) -> int:
        if self._is_narrowed_in_full:
            return start_count(self.lowered.model)
        aig, canonical = Aig(), self.lowered.dynamics().canonical
        parameters = aig.leaves(canonical.input_count)
        return counting.count(aig, canonical.build(aig, parameters)[0], parameters)

    def inputs(self, parameters: Sequence[int]) -> list[Number]:
        """The model's inputs in the run that an engine has found."""
        state = self.lowered.model.start_state(self.lowered.inputs(parameters))
        inputs = [state[variable] for variable in self.model.inputs]
        if self._assumption is not None and not self._assumption.condition.holds(inputs):
            raise ToolFault(NO_REPLAY)
        return inputs


def _narrowed(model: Model, assumption: Assumption) -> tuple[Model, Assumption | None]:
    """An assumption that only sets some inputs becomes their initial values. The engines do much
    better with those than with a constraint, since constants fold and held inputs stay apart.
    """
    if not isinstance(model, BooleanModel) or model.input_form:
        return model, assumption
    aig, example = Aig(), flat(assumption.examples[0])
    leaves, solver = aig.leaves(len(model.inputs)), Solver(aig)
    holds = lower_condition(aig, assumption.condition, lambda at: Symbolic.of_bit(leaves[at]))
    agrees = {
        x: solver.encode(leaves[x] ^ 1 ^ int(example[x])) for x in assumption.condition.variables
    }
    implied = [x for x in agrees if not solver.solve([solver.encode(holds), -agrees[x]])]
    if solver.solve([solver.encode(holds ^ 1), *(agrees[x] for x in implied)]):
        return model, assumption
    values = {model.inputs[at]: example[at] for at in implied}
    held = {variable: x for variable, x in values.items() if model.keeps_value(variable)}
    return replace(with_fixed(model, held), initial={**model.initial, **values}), None


def state_condition(flag: str, text: str, model: Model, logits: bool = False) -> Condition:
    """A formula on all the variables. As for `--always`, it is false if one that it has is NaN."""
    places = {name: at for at, name in enumerate(model.names)}
    condition = read_condition(flag, text, model, places)
    if not logits:
        check_claim(model, condition)
    has_nan = isinstance(model, Network) and model.arithmetic.is_ieee
    return all_of([no_nan(condition.variables), condition]) if has_nan else condition


def predicates(flag: str, given: NameList | None, model: Model) -> list[int]:
    """The variables of a program that a flag lists, each once."""
    if given is None:
        return []
    if not isinstance(model, BooleanModel):
        raise InputError(f"{flag} is for Boolean models; translate the network first", model.source)
    places = {name: at for at, name in enumerate(model.names)}
    if isinstance(given, str):
        rows = csv.reader(given.splitlines(), skipinitialspace=True)
        given = (
            [given] if given in places else [x.strip() for row in rows for x in row if x.strip()]
        )
    names = [unicodedata.normalize("NFC", str(name)) for name in given]
    if not names:
        raise InputError(f"{flag} needs a name")
    for name in names:
        if name not in places:
            hint = suggestion(name, model.names)
            hint = hint or "; put commas between the names" * (" " in name)
            raise InputError(f"{flag}: {shown(name)} is not in {model.source}{hint}")
    return [places[name] for name in dict.fromkeys(names)]
