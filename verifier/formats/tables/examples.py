"""From a table to features and signs: which column is the label, and which class is +1."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from verifier.abnet.aggregation import Array
from verifier.errors import InputError
from verifier.formats.abnet_model import Columns
from verifier.formats.files import read_bytes
from verifier.formats.models import extension
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown
from verifier.formats.tables.csv_sheet import read_csv
from verifier.formats.tables.image_sheet import ImageSheet
from verifier.formats.tables.sheets import MISSING, Sheet, folded, number_in

# Several items, or text with commas between them.
Items = str | Sequence[str | int]

_LISTED = 12


def read_sheet(path: str, notes: list[str]) -> Sheet:
    data = read_bytes(path)
    return ImageSheet(path, data) if extension(path) == ".npz" else read_csv(path, data, notes)


def training_examples(
    sheet: Sheet,
    label: str | int | None,
    positive: Items | None,
    drop: Items | None,
    notes: list[str],
) -> tuple[Array, Array, Columns]:
    dropped = {_column(sheet, item, "--drop") for item in _items(drop, sheet.names)}
    kept = [at for at in range(len(sheet.names)) if at not in dropped]
    target = (
        _column(sheet, _composed(str(label)), "--label")
        if label is not None
        else max(kept, default=0)
    )
    features = [at for at in kept if at != target]
    if not features:
        raise InputError("the table needs a column of features beside its label", sheet.path)
    numbers, labels = sheet.numbers(features), _labels(sheet, target)
    classes = _classes(sheet, target, labels, positive)
    minus = sorted(set(labels) - set(classes), key=_order)
    notes.append(f"+1 is {_listed(classes)}, and -1 is {_listed(minus)}")
    columns = Columns(sheet.names, features, target, sheet.named, classes, minus)
    return numbers, _signs(labels, classes), columns


def examples_for(sheet: Sheet, columns: Columns | None, count: int) -> tuple[Array, Array | None]:
    """The `count` features that a model takes, and the signs if it knows the table's labels."""
    features, target = _places(sheet, columns, count)
    numbers = sheet.numbers(features)
    if target is None or columns is None:
        return numbers, None
    labels = list(map(cache(spelling), sheet.cells(target)))
    # A stored model may have its labels, like its names, in any normal form.
    positive = list(map(folded, columns.positive))
    known = set(labels) <= {*positive, *map(folded, columns.negative)}
    return numbers, _signs(labels, positive) if known else None


def _places(sheet: Sheet, columns: Columns | None, count: int) -> tuple[list[int], int | None]:
    width = len(sheet.names)
    if columns is not None:
        names = list(map(_composed, columns.names))
        wanted = [names[at] for at in (*columns.features, columns.label)]
        by_name = columns.named and sheet.named and sheet.names != names
        if by_name and len(set(wanted)) == len(wanted):
            places = {name: at for at, name in enumerate(sheet.names)}
            for name in wanted[:-1]:
                if sheet.names.count(name) != 1:
                    fault = "is there twice" if name in places else "is missing"
                    raise InputError(f"the model's feature {shown(name)} {fault}", sheet.path, 1)
            return [places[name] for name in wanted[:-1]], places.get(wanted[-1])
        if width == len(columns.names):
            return columns.features, columns.label
        if width == len(columns.names) - 1:
            places_left = [at - (at > columns.label) for at in columns.features]
            if width == count + 1 and places_left != list(range(count)):
                message = "the table lacks either the label or the dropped column; give it a header"
                raise InputError(message, sheet.path)
            return places_left, None
    if width == count or (columns is None and width == count + 1):
        return list(range(count)), None
    raise InputError(
        f"the table has {width:,} columns, and the model takes {count:,} features", sheet.path
    )


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _items(given: Items | None, whole: Sequence[str]) -> list[str]:
    """Split text at its commas, unless all of it is one of the names in `whole`."""
    if isinstance(given, str):
        given = [given] if _composed(given) in whole else [x for x in given.split(",") if x.strip()]
    return [_composed(str(item).strip()) for item in given or ()]


def _column(sheet: Sheet, item: str, flag: str) -> int:
    """Find a column by its name, or else by its number from 1."""
    if sheet.names.count(item) > 1:
        raise InputError(
            f"{flag}: two columns are called {shown(item)}; give its number", sheet.path
        )
    if item in sheet.names:
        return sheet.names.index(item)
    first, last = 1 + sheet.skipped * (flag == "--label"), len(sheet.names) + sheet.skipped
    if item.isdecimal() and len(item) < 10 and first <= int(item) <= last:
        return int(item) - 1 - sheet.skipped
    hint = suggestion(item, sheet.names) or f"; columns count from {first} to {last:,}"
    raise InputError(f"{flag}: there is no column {shown(item)}{hint}", sheet.path)


def spelling(cell: str) -> str:
    """The label's one spelling, which `1`, `+1` and `1,0` share, as do `Yes` and `yes`."""
    number = number_in(cell)
    return folded(cell) if number is None else repr(number + 0.0).removesuffix(".0")


def _labels(sheet: Sheet, column: int) -> list[str]:
    cells = sheet.cells(column)
    spelled = {cell: spelling(cell) for cell in dict.fromkeys(cells)}
    for cell in spelled:
        if cell.lower() in MISSING and not (cell == "-" and "+" in spelled):
            raise sheet.error("the label is missing", cells.index(cell), column)
    return [spelled[cell] for cell in cells]


def _classes(sheet: Sheet, column: int, labels: list[str], positive: Items | None) -> list[str]:
    """The labels that are +1. By default, that is the later of the two in sorted order."""
    counts = Counter(labels)
    chosen = list(dict.fromkeys(map(spelling, _items(positive, ()))))
    for item in chosen:
        if item not in counts:
            found = _listed(sorted(counts, key=_order))
            raise InputError(
                f"--positive: no row has the label {shown(item)}; there are {found}", sheet.path
            )
    if not chosen and len(counts) > 2:
        usual = [label for label, _ in counts.most_common(2)]
        row = next(at for at, label in enumerate(labels) if label not in usual)
        message = f"{shown(sheet.cells(column)[row])} is a third class, beside {_listed(usual)}"
        raise sheet.error(f"{message}; --positive says which classes are +1", row, column)
    chosen = chosen or [max(counts, key=_order)]
    if len(chosen) == len(counts):
        raise InputError("every row is in the same class, and training needs two", sheet.path)
    return chosen


def _order(label: str) -> tuple[bool, float, str]:
    number = 1.0 if label == "+" else -1.0 if label == "-" else number_in(label)
    return number is None, number or 0, label


def _signs(labels: list[str], positive: Sequence[str]) -> Array:
    plus = set(positive)
    return np.array([1.0 if label in plus else -1.0 for label in labels])


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(map(shown, labels[:_LISTED])) + ", ..." * (len(labels) > _LISTED)
