"""The values of `--around`, `--radius` and `--range`."""

import io
import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bnlogic.models.conditions import Condition, all_of, bounded
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.errors import InputError
from verifier.formats.arguments.inputs import Given, number_of
from verifier.formats.files import read_bytes
from verifier.formats.scanner import shown

# Text with commas, the path of a .npy or CSV file, numbers in any nesting, or one labelled point.
PointsSpec = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Given]
RangeSpec = str | Sequence[Given]

_FILES = (".npy", ".csv", ".tsv", ".txt", ".gz")
_LABELS = ("label", "class", "target", "species", "variety", "y")


def read_radius(given: Given) -> Number:
    if (radius := number_of("--radius", given)) < 0:
        raise InputError("--radius cannot be negative")
    return radius


def read_range(given: RangeSpec) -> tuple[Number, Number]:
    ends = [
        number_of("--range", x) for x in (given.split(",") if isinstance(given, str) else given)
    ]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError("--range is LO,HI with the lower end first, as in 0,1")
    return ends[0], ends[1]


@dataclass(frozen=True)
class Neighbourhoods:
    """The inputs that are no further from a point than the radius, in any coordinate."""

    # A file's path, or the numbers of the points.
    source: str | list[Any] | dict[str, Given]
    # None asks for the largest radius.
    radius: Number | None
    limits: tuple[Number, Number] | None

    @classmethod
    def of(
        cls, around: PointsSpec | None, radius: Given | None, range: RangeSpec | None
    ) -> "Neighbourhoods | None":
        if around is None and radius is None and range is None:
            return None
        if around is None or radius is None:
            raise InputError("--around and --radius go together, and --range needs both")
        size = None if str(radius).strip().lower() == "max" else read_radius(radius)
        return cls(_source(around), size, None if range is None else read_range(range))

    @property
    def path(self) -> str | None:
        return self.source if isinstance(self.source, str) else None

    @property
    def text(self) -> str:
        """The file, or the first few numbers."""
        if isinstance(self.source, str):
            return self.source
        return re.sub(r"[\s'\[\]]", "", reprlib.repr(self.source))

    @property
    def radius_text(self) -> str:
        return "max" if self.radius is None else compact_text(self.radius)

    def points(self, network: Network, notes: list[str]) -> list[list[Number]]:
        import numpy as np

        count, where = len(network.inputs), self.path or "--around"
        given = self.source
        if isinstance(given, dict):
            given = _in_order(given, network.input_names, notes)
        values = np.asarray(
            _read(self.path, network.input_names, notes) if self.path else given,
            None if self.path else object,
        )
        is_table = values.ndim > 1 and values.size == len(values) * count
        if not values.size or not (values.size == count or is_table):
            shape = " by ".join(f"{n:,}" for n in values.shape or [1])
            raise InputError(f"it has {shape} values, and {network.source} takes {count:,}", where)
        _check_layout(values.shape[values.size != count :], network, where)
        points, (low, high) = [], self.limits or (None, None)
        # A table's numbers are decimals, whereas an array's floats may be members.
        system = None if self.path and not self.path.lower().endswith(".npy") else network.numbers
        for row, point in enumerate(values.reshape(-1, count), 1):
            try:
                points.append(
                    [
                        number_of(x, y, system)
                        for x, y in zip(network.input_names, point, strict=True)
                    ]
                )
            except InputError as error:
                raise InputError(f"point {row}: {error.message}", where) from None
            for at, name in enumerate(network.input_names):
                if low is not None and high is not None and not low <= points[-1][at] <= high:
                    # The float for an end of the range can lie just outside it.
                    points[-1][at] = x = number_of(name, point[at])
                    if not low <= x <= high:
                        raise InputError(
                            f"point {row}: {name} = {compact_text(x)} is outside --range", where
                        )
        return points

    def box(self, point: Sequence[Number], radius: Number) -> Condition:
        """A condition on the inputs' positions."""
        ends = [(x - radius, x + radius) for x in point]
        if self.limits:
            ends = [(max(a, self.limits[0]), min(b, self.limits[1])) for a, b in ends]
        return all_of(
            bounded(at, relation, end)
            for at, pair in enumerate(ends)
            for relation, end in zip((">=", "<="), pair, strict=True)
        )


def _in_order(point: dict[str, Given], names: Sequence[str], notes: list[str]) -> list[Given]:
    """The point's values, ordered by their labels unless none of them is the name of an input."""
    if point.keys().isdisjoint(names):
        notes.append("the point's labels are not the inputs' names, so it is taken by position")
        return list(point.values())
    if strange := sorted(point.keys() ^ set(names)):
        raise InputError(f"{shown(strange[0])} is not both a label and an input", "--around")
    return [point[name] for name in names]


def _check_layout(shape: Sequence[int], network: Network, where: str) -> None:
    """Refuses a point whose axes are not the input's, such as an image with its channels last."""
    if network.shapes and len(network.shapes[0]) == 1:
        given, taken = ([n for n in x if n != 1] for x in (shape, network.shapes[0][0]))
        if len(given) > 1 and len(taken) > 1 and given != taken:
            ours, theirs = (" by ".join(map(str, x)) for x in (given, taken))
            raise InputError(f"a point is {ours}, and {network.source} takes {theirs}", where)


def _source(around: PointsSpec) -> str | list[Any] | dict[str, Given]:
    if isinstance(around, Mapping):
        return dict(around)
    if isinstance(around, os.PathLike) or (
        isinstance(around, str) and around.lower().endswith(_FILES)
    ):
        return os.fspath(around)
    if not isinstance(around, str):
        return around.tolist() if hasattr(around, "tolist") else list(around)
    text = around.strip().strip("[]()")
    return text.split(",") if "," in text else text.split()


def _read(path: str, inputs: Sequence[str], notes: list[str]) -> Any:
    import numpy as np

    from verifier.formats.tables.csv_sheet import read_csv
    from verifier.formats.tables.sheets import folded, number_in

    if path.lower().endswith(".npy"):
        try:
            return np.lib.format.read_array(io.BytesIO(read_bytes(path)), allow_pickle=False)
        except (ValueError, EOFError, MemoryError) as error:
            raise InputError(f"this is no array of numbers: {error}", path) from None
    sheet = read_csv(path, read_bytes(path), notes)
    columns = list(range(len(sheet.names)))
    count, names = len(inputs), [folded(name) for name in sheet.names]
    places = {folded(name): at for at, name in enumerate(inputs)}
    # Inputs whose names differ only in case are told apart by their exact names.
    if len(places) < count:
        names, places = sheet.names, {name: at for at, name in enumerate(inputs)}
    labels = [at for at in columns if names[at] in _LABELS and names[at] not in places]
    if len(columns) == count and labels and not (names[labels[0]] == "y" and "x" in names):
        message = (
            f"without its labels in column {labels[0] + 1}, it has too few for {count:,} inputs"
        )
        raise InputError(message, path)
    if len(columns) == count + 1:
        labels = labels or [
            at for at in columns if all(number_in(x) is None for x in sheet.cells(at))
        ]
        if len(labels) != 1:
            message = f"it has {count + 1:,} columns for {count:,} inputs; name the other `label`"
            raise InputError(message, path)
        notes.append(f"column {labels[0] + 1} of {path} was taken for labels, and left out")
        columns.remove(labels[0])
    if sheet.named and len(columns) == count:
        if sorted(names[at] for at in columns) == sorted(places):
            columns.sort(key=lambda at: places[names[at]])
        elif any(places.get(names[at], place) != place for place, at in enumerate(columns)):
            message = "a column has the name of another input; name every column after its input"
            raise InputError(message, path)
    return sheet.numbers(columns)
