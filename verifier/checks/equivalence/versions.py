"""Two versions of one model, whose variables go by name: what one lacks, and which rules differ."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bnlogic.aig.aig import FALSE, Aig
from bnlogic.lowering.program import lower_step
from bnlogic.models.base import Model
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.system import Number
from verifier.engines.solvers.sat import Solver
from verifier.errors import NO_REPLAY, InputError, ToolFault
from verifier.formats.arguments.inputs import by_name, named_items
from verifier.formats.models import rule_text
from verifier.formats.names import nameable, suggestion
from verifier.formats.sc import terminal_text
from verifier.formats.scanner import shown
from verifier.results import Changes, RuleChange

# A prefix, text such as "OLD=NEW,…", or a mapping from old names to new ones.
RenameSpec = str | Mapping[str, str]

_LONGEST_PREFIX = 20


def renamed(left: Model, right: Model, spec: RenameSpec | None) -> tuple[Model, Model]:
    """A prefix is dropped from every name that has it. A map renames a variable of the left model,
    or of the right one if the left has no such variable.
    """
    if spec is None:
        return left, right
    try:
        maps = _maps(left, right, spec)
    except InputError as error:
        raise InputError(f"--rename: {error.message}") from None
    models = []
    for model, new in zip((left, right), maps, strict=True):
        names = tuple(new.get(name, name) for name in model.names)
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"--rename: two variables would be called {shown(name)}", model.source)
        models.append(replace(model, names=names))
    return models[0], models[1]


def _maps(left: Model, right: Model, spec: RenameSpec) -> list[dict[str, str]]:
    if isinstance(spec, str) and "=" not in spec:
        maps = [
            {name: name.removeprefix(spec) for name in model.names if name.startswith(spec)}
            for model in (left, right)
        ]
        if not any(maps):
            raise InputError(f"no name begins with {shown(spec)}; a map is OLD=NEW,…")
        return maps
    maps, known = [{}, {}], [set(left.names), set(right.names)]
    for old, new in by_name(named_items(spec) if isinstance(spec, str) else spec).items():
        if not any(old in each for each in known):
            hint = suggestion(old, [*left.names, *right.names])
            raise InputError(f"there is no variable {shown(old)}{hint}")
        if not isinstance(new, str) or not new.strip('" '):
            raise InputError(f"{shown(old)} needs a new name")
        maps[old not in known[0]][old] = nameable(new.strip().strip('"'))
    return maps


def changes(left: Model, right: Model, originals: tuple[Model, Model]) -> Changes:
    """Compare two renamed models. The rules are shown as the `originals` have them."""
    ours, theirs = ({name: at for at, name in enumerate(x.names)} for x in (left, right))
    rules = []
    if isinstance(left, BooleanModel) and isinstance(right, BooleanModel):
        for name, state in _changed_rules(left, right):
            places = list(zip(originals, (ours[name], theirs[name]), strict=True))
            first, second = (rule_text(model, at) for model, at in places)
            lines = tuple(model.lines[at] if model.lines else None for model, at in places)
            rules.append(RuleChange(name, first, second, lines, state))
    if isinstance(left, ScProgram) and isinstance(right, ScProgram):
        rules += _changed_terminals(left, right, originals)
    return Changes(
        tuple(originals[0].names[at] for name, at in ours.items() if name not in theirs),
        tuple(originals[1].names[at] for name, at in theirs.items() if name not in ours),
        tuple(rules),
    )


def _changed_rules(
    left: BooleanModel, right: BooleanModel
) -> Iterator[tuple[str, dict[str, Number]]]:
    """Each name whose two rules are different functions, with values on which they differ."""
    aig = Aig()
    ours, theirs = ({name: at for at, name in enumerate(x.state_names)} for x in (left, right))
    leaves = {name: aig.leaf() for name in ours | theirs}
    first, second = (lower_step(aig, x, [leaves[y] for y in x.state_names]) for x in (left, right))
    for name in filter(theirs.__contains__, ours):
        sides = (left, ours[name]), (right, theirs[name])
        if (differ := aig.xor(first[ours[name]], second[theirs[name]])) == FALSE:
            continue
        solver = Solver(aig)
        if solver.solve([solver.encode(differ)]):
            true_leaves = solver.true_leaves()
            read = (x.names[source] for x, at in sides for source in sorted(x.sources(at)))
            state: dict[str, Number] = {each: int(leaves[each] in true_leaves) for each in read}
            if len({x.fire(at, [state.get(y, 0) for y in x.names]) for x, at in sides}) == 1:
                raise ToolFault(NO_REPLAY)
            yield name, state


def _changed_terminals(
    left: ScProgram, right: ScProgram, originals: tuple[Model, Model]
) -> Iterator[RuleChange]:
    written = [each for each in originals if isinstance(each, ScProgram)]
    places = [{x.names[at]: at for at in x.variables} for x in (left, right)]
    for name, state in _changed_rules(_terminals_as_rules(left), _terminals_as_rules(right)):
        if all(name in each for each in places):
            sides = [(model, each[name]) for model, each in zip(written, places, strict=True)]
            first, second = (terminal_text(model, at) for model, at in sides)
            lines = tuple(model.terminal_lines.get(at) for model, at in sides)
            yield RuleChange(name, first, second, lines, state)


def _terminals_as_rules(program: ScProgram) -> Program:
    clauses = {x: program.terminal_clause(x) for x in program.variables}
    rules = (clauses.get(x, rule) for x, rule in enumerate(program.rules))
    return replace(program.iteration, rules=tuple(rules))


def telling_prefix(found: Changes) -> str | None:
    """A prefix whose loss would give most of one model's own names to the other."""
    for longer, shorter in (
        (found.only_left, found.only_right),
        (found.only_right, found.only_left),
    ):
        first, plain = min(longer, default=""), set(shorter)
        for prefix in (first[:length] for length in range(1, min(len(first), _LONGEST_PREFIX))):
            if 2 * sum(name.removeprefix(prefix) in plain for name in longer) > len(longer):
                return prefix
    return None
