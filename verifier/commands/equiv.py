"""`verify equiv`."""

import os
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Self, TypeVar

from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.pairing import Kind, Pairing, PairingError, pair
from bnlogic.models.self_feeding import SelfFeedingCircuit
from bnlogic.numbers.system import Number
from bnlogic.onehot.stored import with_blocks_as_built
from verifier.checks.assumptions import assumption_of
from verifier.checks.equivalence.outcomes import Proof
from verifier.checks.equivalence.verdict import check_equivalence
from verifier.checks.equivalence.versions import RenameSpec, changes, renamed, telling_prefix
from verifier.checks.logits import check_pair
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import (
    CIRCUIT_NOT_STORED,
    Question,
    as_read,
    load_models,
    show_runs,
    without_certificate,
)
from verifier.errors import InputError
from verifier.evidence.explanation import shown_runs
from verifier.evidence.replay import Difference
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import Given, number_of
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.blocks.reader import flat
from verifier.reports.changes import change_lines
from verifier.results import Changes, EquivResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

R = TypeVar("R", bound=EquivResult)


def equiv(
    left: str | os.PathLike[str],
    right: str | os.PathLike[str],
    *,
    first: int | None = None,
    by_name: bool = False,
    rename: RenameSpec | None = None,
    assume: str | None = None,
    within: Given | None = None,
    same_argmax: bool = False,
    round_inputs: bool = False,
    logits: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
) -> EquivResult:
    """Decide whether two files print the same sequence of outputs on every input.

    `first` limits the claim to that many outputs. `by_name` pairs inputs and outputs by name and
    not by position, and gives `changes`. So does `rename`, which is a prefix to drop or a map from
    old names to new. `progress` is called with a few words whenever the work moves on.

    `assume` is a formula on the inputs. For two networks, `within` and `same_argmax` take the place
    of equal outputs, and `round_inputs` rounds each input into each side's system. `logits`
    says that the outputs of an ONNX classifier are to be its logits.
    """
    if first is not None and first < 1:
        raise InputError("--first is at least 1")
    extras = Extras.of(
        [left, right], certificate=certificate, export=export, report=report, vcd=vcd
    )
    tolerance = None if within is None else number_of("--within", within)
    if tolerance is not None and tolerance < 0:
        raise InputError("--within cannot be negative")
    return EquivQuestion(
        left=os.fspath(left),
        right=os.fspath(right),
        claim=PairClaim(
            first,
            by_name or rename is not None,
            round_inputs,
            assume,
            tolerance,
            same_argmax,
            rename,
        ),
        logits=logits,
        choice=engine_choice(engine),
        reading=Reading.of(fix, system, sum, approximate),
        limits=Limits.of(timeout, memory),
        extras=extras,
    ).ask(progress)


@dataclass(frozen=True)
class PairClaim:
    """What is claimed of two models. By default it is plain equivalence, paired by position."""

    first: int | None = None
    by_name: bool = False
    round_inputs: bool = False
    assume: str | None = None
    within: Number | None = None
    same_argmax: bool = False
    rename: RenameSpec | None = None

    def changes(self, left: Model, right: Model) -> Changes | None:
        if not self.by_name or isinstance(left, Network) != isinstance(right, Network):
            return None
        left, right = flat(left), flat(right)
        if type(left) is not type(right):
            return None
        return changes(*renamed(left, right, self.rename), (left, right))

    def keeps_blocks(self, left: Model, right: Model) -> bool:
        """Blocks help against a network whose numbers the program takes in their forms."""
        has_network = isinstance(left, Network) or isinstance(right, Network)
        return has_network and self.rename is None and len(left.printed) != len(right.printed)

    def _misfit(self, error: PairingError, left: Model, right: Model) -> InputError:
        """Two versions that cannot be paired are still told apart, variable by variable."""
        lines = [str(error)]
        if (found := self.changes(left, right)) is not None:
            if prefix := telling_prefix(found):
                lines[0] += f"; --rename {prefix} drops that prefix"
            lines += change_lines(found, left.source, right.source)
        return InputError("\n".join(lines), right.source)

    def pairing(self, left: Model, right: Model) -> Pairing:
        try:
            pairing = pair(*renamed(left, right, self.rename), self.by_name, self.round_inputs)
        except PairingError as error:
            raise self._misfit(error, left, right) from None
        if self.rename is not None:
            # The new names have served to pair the variables. Reports use each file's own.
            first, second = replace(pairing.left, model=left), replace(pairing.right, model=right)
            pairing = replace(pairing, left=first, right=second)
        pairing = replace(pairing, within=self.within, same_argmax=self.same_argmax)
        if pairing.is_relaxed and pairing.kind is not Kind.NETWORKS:
            raise InputError("--within and --same-argmax are for two networks", right.source)
        if self.assume is None:
            return pairing
        side, notes = pairing.naming_side, list(pairing.notes)
        places = {side.model.names[x]: at for at, x in enumerate(chain(*side.inputs))}
        condition = read_condition("--assume", self.assume, side.model, places)
        assumption = assumption_of(condition, pairing.domain, side.input_names, "--assume", notes)
        return replace(pairing, assumption=assumption, notes=tuple(notes))


@dataclass(frozen=True, kw_only=True)
class EquivQuestion(Question[EquivResult]):
    left: str
    right: str
    claim: PairClaim
    logits: bool = False

    def draft(self) -> EquivResult:
        return EquivResult(
            verdict=Verdict.UNKNOWN,
            left=self.left,
            right=self.right,
            first=self.claim.first,
            assume=self.claim.assume,
            within=self.claim.within,
            same_argmax=self.claim.same_argmax,
        )

    def decide(self, session: Session[Self, EquivResult]) -> None:
        left, right = load_models(session, self.left, self.right, keeps_blocks=True)
        if not self.logits:
            check_pair(left, right, self.claim.within is not None, self.claim.same_argmax)
        compare(session, left, right, self.claim)
        if self.claim.by_name:
            session.publish(replace(session.result, changes=self.claim.changes(left, right)))


def compare(
    session: Session[Question[R], R],
    left: Model,
    right: Model,
    claim: PairClaim,
    texts: tuple[str | None, str | None] = (None, None),
) -> None:
    """Decide the claim, and attach the files that were asked for. A model that is in no file comes
    with its text.
    """
    choice, extras = session.request.choice, session.request.extras
    if extras.export or not claim.keeps_blocks(left, right):
        left, right = flat(left), flat(right)
    pairing = claim.pairing(left, right)
    has_blocks = any(isinstance(model, Hierarchy) for model in (left, right))
    pairing = pairing if has_blocks else with_blocks_as_built(pairing)
    session.publish(replace(as_read(session.result, [left, right]), kind=pairing.kind.value))
    session.note(*pairing.notes)
    session.progress("proving")
    store, certifies_blocks = None, False
    if not pairing.is_plain:
        reason = "only plain equivalence, in systems (p, q, β), can be stored or exported"
        without_certificate(session, reason)
    elif isinstance(left, SelfFeedingCircuit) or isinstance(right, SelfFeedingCircuit):
        without_certificate(session, CIRCUIT_NOT_STORED)
    elif claim.rename is not None:
        without_certificate(session, "a claim with --rename cannot be stored or exported")
    elif has_blocks:
        certifies_blocks = extras.certificate is not None
    elif extras.certificate or extras.export:
        from verifier.commands.storing import Store
        from verifier.formats.certificate import Equivalent

        models = [(left, texts[0]), (right, texts[1])]
        store = Store(Equivalent(claim.first, claim.by_name), models, choice, extras, session)
        store.pair_in_advance(pairing, claim.first)
    result, outcome = check_equivalence(
        pairing, session.result, choice, session.publish, session.progress
    )
    session.publish(result)
    if isinstance(outcome, Difference) and result.counterexample:
        show_runs(session, partial(shown_runs, pairing, outcome, result.counterexample))
    if store and outcome:
        store.pair(pairing, claim.first, outcome)
    if certifies_blocks and isinstance(outcome, Proof):
        from verifier.commands.storing import store_blocks
        from verifier.formats.certificate import Equivalent

        models = [(left, texts[0]), (right, texts[1])]
        if not store_blocks(Equivalent(claim.first, claim.by_name), models, outcome, session):
            compare(session, flat(left), flat(right), claim, texts)
