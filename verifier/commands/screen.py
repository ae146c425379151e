"""`verify screen`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from bnlogic.models.program import BooleanModel
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.system import Number
from bnlogic.translate.boolean_forms import as_program
from verifier.checks.starts import NameList, Starts, predicates, state_condition
from verifier.commands.dynamics import table_extras
from verifier.commands.extras import PathSpec
from verifier.commands.long_run import DynamicsQuestion
from verifier.commands.options import engine_choice
from verifier.engines.attractors.screening import Screen
from verifier.errors import InputError
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.scanner import shown
from verifier.formats.tables.csv_writer import csv_text
from verifier.reports.layout import counted
from verifier.results import ScreenResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

# The values that each choice of `--only` forces a variable to.
_VALUES = {None: (0, 1), "knock-outs": (0,), "over-expressions": (1,)}
# Each set up to so many is published as it is found, and the later ones in batches of this size.
_BATCH = 100


def screen(
    file: str | os.PathLike[str],
    *,
    ends_in: str,
    size: int = 1,
    only: str | None = None,
    among: NameList | None = None,
    exclude: NameList | None = None,
    assume: str | None = None,
    all_states: bool = False,
    csv: PathSpec = None,
    fix: FixSpec | None = None,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> ScreenResult:
    """Find the minimal sets of up to `size` knock-outs and over-expressions under which every run
    ends in an attractor in all of whose states the formula `ends_in` holds.

    `only` is "knock-outs" or "over-expressions". `among` and `exclude` choose the variables.
    """
    if size < 0:
        raise InputError("--size cannot be negative")
    if only not in _VALUES:
        raise InputError("--only is knock-outs or over-expressions")
    return ScreenQuestion(
        file=os.fspath(file),
        all_states=all_states,
        assume=assume,
        ends_in=ends_in,
        size=size,
        only=only,
        among=among,
        exclude=exclude,
        extras=table_extras(file, csv, report),
        reading=Reading.of(fix, None, None, False),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class ScreenQuestion(DynamicsQuestion[ScreenResult]):
    ends_in: str
    size: int
    only: str | None
    among: NameList | None
    exclude: NameList | None

    def draft(self) -> ScreenResult:
        return ScreenResult(
            verdict=Verdict.UNKNOWN,
            file=self.file,
            all_states=self.all_states,
            assume=self.assume,
            ends_in=self.ends_in,
            size=self.size,
            only=self.only,
        )

    def decide(self, session: Session[Self, ScreenResult]) -> None:
        starts = self.load_starts(session)
        model, lowered = starts.model, starts.lowered
        if not isinstance(model, BooleanModel):
            raise InputError(
                "`screen` is for Boolean models; translate the network first", self.file
            )
        if isinstance(model, ScProgram) and model.derived:
            # A knock-out of a proposition must reach the terminal clauses. In the translation
            # those are rules, and its attractors are the same but for one constant predicate.
            lowered = Starts(as_program(model).program, self.assume, "--assume", []).lowered
        condition = lowered.probe(state_condition("--ends-in", self.ends_in, model))
        among = predicates("--among", self.among, model) or range(len(model.state_names))
        for output in (model.names[x] for x in among if x >= len(model.state_names)):
            raise InputError(f"--among: {shown(output)} is an output and no latch", self.file)
        excluded = set(predicates("--exclude", self.exclude, model))
        chosen = [
            x for x in sorted(among) if x not in excluded and model.names[x] not in model.fixed
        ]
        session.publish(replace(session.result, candidates=tuple(model.names[x] for x in chosen)))
        search = Screen(lowered.dynamics(), condition, chosen, _VALUES[self.only], self.choice)
        found: list[dict[str, Number]] = []

        def publish(complete: int) -> None:
            known = f"the sets that are listed are minimal, and complete up to size {complete}"
            session.publish(replace(session.result, sets=tuple(found), established=known))

        size = 0
        while size <= min(self.size, search.greatest_size):
            for mutant in search.minimal(size):
                found.append({model.names[variable]: value for variable, value in mutant})
                if size and (len(found) < _BATCH or len(found) % _BATCH == 0):
                    publish(size - 1)
            publish(size)
            size += 1
        method = f"simulation and proofs of {counted(search.tried, 'mutant')}"
        session.publish(
            replace(session.result, verdict=Verdict.PROVED, method=method, count=len(found))
        )

    def conclude(
        self, result: ScreenResult, attached: Mapping[str, Any]
    ) -> tuple[ScreenResult, dict[str, str | bytes]]:
        result, contents = super().conclude(result, attached)
        if self.extras.output is not None and result.proved:
            names = [x for x in result.candidates if any(x in each for each in result.sets)]
            rows = ([len(each), *(each.get(x, "") for x in names)] for each in result.sets)
            contents[self.extras.output] = csv_text(["size", *names], rows)
        return result, contents
