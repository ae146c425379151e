"""The values of `--assume`, `--always` and the other flags that take a formula."""

from collections.abc import Mapping
from functools import partial

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, all_of, with_defined_sums
from bnlogic.models.network import Network
from verifier.formats.comparisons import parse_condition
from verifier.formats.files import Source
from verifier.formats.names import suggestion
from verifier.formats.scanner import Statement, shown, statements


def read_condition(flag: str, text: str, model: Model, places: Mapping[str, int]) -> Condition:
    """Read a flag's formula. `places` has the names that the formula may use. Several lines must
    all hold.
    """
    source = Source.of_text(flag, text)

    def variable(statement: Statement) -> int:
        if (name := statement.name()) not in places:
            role = "an input of" if name in model.names else "in"
            hint = suggestion(name, list(places))
            raise statement.error(
                f"{shown(name)} is not {role} {model.source}{hint}", statement.at - 1
            )
        return places[name]

    parse = partial(parse_condition, variable=variable, of_bits=not isinstance(model, Network))
    if not (parts := list(map(parse, statements(source)))):
        raise source.error("there is no formula", 1, 1)
    has_nan = isinstance(model, Network) and model.arithmetic.is_ieee
    return with_defined_sums(all_of(parts)) if has_nan else all_of(parts)
