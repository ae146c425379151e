"""The flags that say how models are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.neuron import Arithmetic, SumOrder
from bnlogic.models.rerounding import rerounded
from bnlogic.numbers.ieee import FLOAT32, FLOAT64, FORMATS, AnySystem, IeeeSystem
from bnlogic.numbers.system import Number, magnitude
from verifier.errors import InputError
from verifier.formats.arguments.fixing import FixSpec, fixed_models
from verifier.formats.arguments.systems import SystemSpec, any_system_of
from verifier.formats.models import is_onnx, load
from verifier.formats.rounded import constant_of


@dataclass(frozen=True)
class Reading:
    """`system` and `order` are for the ONNX files, or if there is none, for the IEEE networks."""

    fix: FixSpec | None = None
    system: AnySystem | None = None
    order: SumOrder | None = None
    approximate: bool = False

    @classmethod
    def of(
        cls, fix: FixSpec | None, system: SystemSpec | None, sum: str | None, approximate: bool
    ) -> "Reading":
        if sum is not None and sum not in list(SumOrder):
            raise InputError(f"--sum is one of {', '.join(SumOrder)}")
        numbers = None if system is None else any_system_of(system)
        if sum == SumOrder.FUSED and not isinstance(numbers, IeeeSystem | None):
            raise InputError(f"--sum fused exists only in {', '.join(FORMATS)}")
        return cls(fix, numbers, None if sum is None else SumOrder(sum), approximate)

    def load(
        self, paths: Sequence[str], notes: list[str], keeps_blocks: bool = False
    ) -> list[Model]:
        return self.applied([self.read(path, notes, keeps_blocks) for path in paths], notes)

    def read(self, path: str, notes: list[str], keeps_blocks: bool = False) -> Model:
        """Read one model. It is not ready for use until it has been through `applied`."""
        return load(path, notes, self.approximate, keeps_blocks)

    def applied(self, models: list[Model], notes: list[str]) -> list[Model]:
        ieee = [x for x in models if isinstance(x, Network) and x.arithmetic.is_ieee]
        chosen = [x for x in ieee if is_onnx(x.source)] or (
            ieee if self.system or self.order else []
        )
        if (self.system or self.order) and not chosen:
            raise InputError("--system and --sum are for ONNX files and networks in IEEE formats")
        changed = {id(network): self.rerounded(network, notes) for network in chosen}
        notes[:] = dict.fromkeys(notes)
        return fixed_models([changed.get(id(x), x) for x in models], self.fix, notes)

    def rerounded(self, network: Network, notes: list[str]) -> Network:
        system, order = self.system or network.numbers, self.order or network.arithmetic.order
        if order is SumOrder.FUSED and not isinstance(system, IeeeSystem):
            order = SumOrder.SEQUENTIAL
        accumulator = None if self.system else network.arithmetic.accumulator
        arithmetic = Arithmetic(system, network.arithmetic.rounding, order, accumulator)
        working, changed = arithmetic.working.numbers, set()

        @cache
        def member(number: Number) -> Number:
            # The greatest float stands for no bound, as in a Clip with one side.
            if magnitude(number) in (FLOAT32.greatest, FLOAT64.greatest):
                number = max(-working.greatest, min(number, working.greatest))
            rounded = number if number in working else constant_of(working, number)
            changed.update([number] if rounded != number else [])
            return rounded

        try:
            result, flags = rerounded(network, arithmetic, member), network.flags
        except ValueError as error:
            raise InputError(str(error), network.source) from None
        if arithmetic != network.arithmetic:
            flags += () if accumulator else ("--system", str(system).strip("()"))
            flags += "--sum", order
            notes.append(
                f"{network.source} is read in {arithmetic}; "
                f"rounding changed {len(changed):,} of its numbers"
            )
        return replace(result, flags=flags)
