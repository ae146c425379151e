"""The questions that count fixed points and attractors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self, TypeVar

from bnlogic.models.base import Model
from bnlogic.models.fixing import from_any_state
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import exact_text
from verifier.checks.dynamics import named_state, replayed_orbit
from verifier.checks.starts import NameList, predicates, state_condition
from verifier.commands.extras import CERTIFICATE
from verifier.commands.long_run import DynamicsQuestion
from verifier.engines.attractors.portfolio import answer
from verifier.engines.attractors.questions import CHANGING, Ask, Census, Counted, LongRunQuery
from verifier.errors import GaveUp, InputError, ToolFault
from verifier.formats.scanner import shown
from verifier.formats.tables.csv_writer import csv_text
from verifier.results import (
    Attractor,
    AttractorGroup,
    AttractorsResult,
    CensusResult,
    FixedPointsResult,
    Value,
    Verdict,
    showable,
)
from verifier.runtime.session import Session

R = TypeVar("R", bound=CensusResult)

_PERIODS_NAMED = 40


@dataclass(frozen=True, kw_only=True)
class CensusQuestion(DynamicsQuestion[R]):
    """A question that counts attractors, and either lists `limit` of them or groups them all. Its
    `extras.output` is the file of --csv.
    """

    limit: int
    where: str | None
    show: NameList | None
    by: NameList | None
    logits: bool = False

    def asked(self) -> dict[str, Any]:
        """The fields of the draft."""
        fields = ("file", "all_states", "assume", "where")
        return {"verdict": Verdict.UNKNOWN} | {name: getattr(self, name) for name in fields}

    def note_count(self, session: Session[Self, R], counted: Counted) -> None:
        """Keep the exact count of one period for an `unknown`."""

    def take_census(
        self, session: Session[Self, R], ask: Ask, basins: bool = False
    ) -> tuple[R, Census, list[Attractor], Model] | None:
        """The proved result with its groups, the counts, the listed attractors and the model. None
        if the engines have given up, which the session has then been told.
        """
        starts = self.load_starts(session)
        model, lowered = starts.model, starts.lowered
        where = None
        if self.where is not None:
            where = state_condition("--where", self.where, model, self.logits)
        by, show = self._inputs(model), predicates("--show", self.show, model)
        by_names, names = (tuple(model.names[x] for x in each) for each in (by, show))
        session.publish(replace(session.result, by=by_names, show=names))
        limit = 0 if by or show else self.limit
        shows_output = any(x >= len(model.state_names) for x in (*by, *show))
        condition = None if where is None else lowered.probe(where, shows_output)
        found = answer(
            lowered.observing_dynamics() if shows_output else lowered.dynamics(),
            LongRunQuery(ask, limit, basins, condition, (*by, *show)),
            self.choice,
            lambda *seen: None if where else self.establish(session, *seen),
            lambda counted: self.note_count(session, counted),
        )
        if isinstance(found, GaveUp):
            session.give_up(found)
            return None
        assert isinstance(found, Census)
        anywhere = from_any_state(model)
        orbits = [replayed_orbit(lowered, anywhere, each, limit) for each in found.cycles]
        if where and not all(where.holds(state) for each in orbits for state in each.states):
            raise ToolFault("an attractor that an engine has found does not meet --where")
        listed = [
            Attractor(x.period, tuple(named_state(model, y) for y in x.states), x.basin)
            for x in sorted(orbits, key=lambda orbit: (orbit.period, orbit.states))
        ]
        proved = replace(session.result, verdict=Verdict.PROVED, method=found.method)
        return replace(proved, groups=_groups(proved, found)), found, listed, model

    def certify(
        self, session: Session[Self, R], model: Model, listed: list[Attractor], count: int
    ) -> None:
        """Attach the certificate of the published result, or the reason why it has none."""
        if self.extras.certificate is None:
            return
        if session.result.by or session.result.show:
            reason = "the groups of --show and --by are counted, and only a list can be certified"
        elif any(each.basin is not None for each in listed):
            reason = "--basins are counted, and only a list can be certified"
        elif count > len(listed):
            reason = "only a complete list can be certified, and the count is past --limit"
        else:
            from verifier.commands.certifying import certify_census

            certify_census(session, model, listed, isinstance(self, FixedPointsQuestion))
            return
        session.attach(CERTIFICATE, GaveUp(reason))

    def _inputs(self, model: Model) -> list[int]:
        variables = predicates("--by", self.by, model)
        for variable in variables:
            if model.sources(variable) and not model.keeps_value(variable):
                raise InputError(
                    f"--by: {shown(model.names[variable])} is no input that keeps its value; "
                    "--show takes any variable"
                )
        return variables

    def with_table(
        self,
        result: R,
        attached: Mapping[str, Any],
        titles: list[str],
        rows: Iterable[tuple[Sequence[object], dict[str, Number]]],
        truncated: bool,
    ) -> tuple[R, dict[str, str | bytes]]:
        """Conclude with a CSV file, each row of which has labels under `titles`, then a state.
        Where there are groups, those are the rows.
        """
        path = self.extras.output
        if path is None or result.verdict is not Verdict.PROVED:
            return super().conclude(result, attached)
        cells = ([*labels, *map(exact_text, state.values())] for labels, state in rows)
        table = csv_text([*titles, *result.variables], cells)
        extent = "only the listed states; raise --limit for more" if truncated else "every state"
        if result.by or result.show:
            table, extent = _group_table(result, "basin" in titles), "every group"
        noted = replace(result, notes=(*result.notes, f"{path} has {extent}"))
        noted, contents = super().conclude(noted, attached)
        return noted, contents | {path: table}


def _groups(result: CensusResult, census: Census) -> tuple[AttractorGroup, ...]:
    groups, split = [], len(result.by)
    for behaviour, (count, basin) in sorted(census.groups.items()):
        words: list[Value] = ["changing" if x == CHANGING else x for x in behaviour[split:]]
        inputs: dict[str, Number] = dict(zip(result.by, behaviour[:split], strict=True))
        share = None if basin is None else Fraction(basin, result.start_count or 1)
        values = dict(zip(result.show, words, strict=True))
        groups.append(AttractorGroup(inputs, values, count, basin, share))
    if groups and sum(each.count for each in groups) != sum(census.by_period.values()):
        raise ToolFault("the groups do not add up to the attractors")
    has_all_basins = groups and groups[0].share is not None and result.where is None
    if has_all_basins and sum(each.share or 0 for each in groups) != 1:
        raise ToolFault("the basins do not add up to the start states")
    return tuple(groups)


def _group_table(result: CensusResult, basins: bool) -> str:
    rows = (
        [*x.inputs.values(), *x.shown.values(), x.count, *[x.basin, float(x.share or 0)] * basins]
        for x in result.groups
    )
    return csv_text([*result.by, *result.show, "count", *["basin", "share"] * basins], rows)


@dataclass(frozen=True, kw_only=True)
class FixedPointsQuestion(CensusQuestion[FixedPointsResult]):
    def draft(self) -> FixedPointsResult:
        return FixedPointsResult(**self.asked())

    def decide(self, session: Session[Self, FixedPointsResult]) -> None:
        if found := self.take_census(session, Ask.FIXED_POINTS):
            proved, census, listed, model = found
            count, states = census.by_period.get(1, 0), tuple(each.states[0] for each in listed)
            truncated = count > len(states) and not proved.groups
            session.publish(replace(proved, count=count, states=states, truncated=truncated))
            self.certify(session, model, listed, count)

    def conclude(
        self, result: FixedPointsResult, attached: Mapping[str, Any]
    ) -> tuple[FixedPointsResult, dict[str, str | bytes]]:
        rows = (((), state) for state in result.states)
        return self.with_table(result, attached, [], rows, result.truncated)


@dataclass(frozen=True, kw_only=True)
class AttractorsQuestion(CensusQuestion[AttractorsResult]):
    basins: bool

    def draft(self) -> AttractorsResult:
        return AttractorsResult(**self.asked())

    def establish(
        self, session: Session[Self, AttractorsResult], periods: list[int], time: int
    ) -> None:
        self._publish_part(session, periods, {})

    def note_count(self, session: Session[Self, AttractorsResult], counted: Counted) -> None:
        if counted.count:
            self._publish_part(session, [counted.period], {counted.period: counted.count})

    def _publish_part(
        self, session: Session[Self, AttractorsResult], periods: list[int], counts: dict[int, int]
    ) -> None:
        """Add to what an `unknown` says. A period that is not counted has one attractor or more."""
        known = sorted({*session.result.periods, *periods})
        settled = dict(sorted((session.result.settled | counts).items()))
        least = showable(sum(settled.get(period, 1) for period in known))
        named = ", ".join(map(str, known[:_PERIODS_NAMED])) + ", …" * (len(known) > _PERIODS_NAMED)
        if known:
            statement = f"there are attractors of period {named}: at least {least:,} in all"
            part = replace(session.result, periods=tuple(known), settled=settled, at_least=least)
            session.publish(replace(part, established=statement))

    def decide(self, session: Session[Self, AttractorsResult]) -> None:
        if found := self.take_census(session, Ask.ATTRACTORS, self.basins):
            proved, census, listed, model = found
            count, by_period = (
                sum(census.by_period.values()),
                dict(sorted(census.by_period.items())),
            )
            if not proved.settled.items() <= by_period.items():
                raise ToolFault("the engines disagree about the count of a period")
            is_cut = count > len(listed) or any(each.truncated for each in listed)
            result = replace(
                replace(proved, periods=(), settled={}, at_least=None),
                count=count,
                by_period=by_period,
                attractors=tuple(listed),
                truncated=is_cut and not proved.groups,
            )
            session.publish(result)
            self.certify(session, model, listed, count)

    def conclude(
        self, result: AttractorsResult, attached: Mapping[str, Any]
    ) -> tuple[AttractorsResult, dict[str, str | bytes]]:
        titles = ["attractor", "period", *["basin"] * self.basins, "round"]
        rows = (
            ([number, each.period, *[exact_text(each.basin or 0)] * self.basins, round], state)
            for number, each in enumerate(result.attractors, 1)
            for round, state in enumerate(each.states)
        )
        return self.with_table(result, attached, titles, rows, result.truncated)
