"""The variables of a query: X_i and Y_i in version 1, and the elements of tensors in 2.0."""

import math
import re

from bnlogic.models.network import Network, Shapes
from bnlogic.numbers.ieee import FORMATS
from verifier.formats.scanner import shown
from verifier.formats.vnnlib.script import Bracket, Script, Word

_VARIABLE = re.compile(r"([XY])_(0|[1-9][0-9]{0,8})")
_INDICES = re.compile(r"\[\s*(?:[0-9]{1,9}\s*(?:,\s*[0-9]{1,9}\s*)*)?\]")
_ROLES = ("inputs", "outputs")
_TENSORS = ("declare-input", "declare-output")
_NOT_READ = {
    "declare-hidden": "`declare-hidden` is not read; `--always` can name a hidden node",
    "equal-to": "a query about several networks is not read; `verify equiv` compares two",
    "isomorphic-to": "a query about several networks is not read; `verify equiv` compares two",
}


class Declarations:
    """A variable is a position among the network's inputs, or after those among its outputs."""

    def __init__(self, script: Script, network: Network) -> None:
        self._script, self._network = script, network
        self._counts = len(network.inputs), len(network.printed)
        # For each name its first variable and its shape, which is empty for a single number.
        self._tensors: dict[str, tuple[int, tuple[int, ...]]] = {}
        self._declared = [0, 0]
        self._has_network = False
        self._last_at = 0
        # The IEEE formats that the tensors are declared in.
        self.formats: dict[str, None] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def declare_variable(self, command: Bracket) -> None:
        words = [x.text if isinstance(x, Word) else "(" if x.items else "()" for x in command.items]
        rest = ["()", "Real"] if command.head == "declare-fun" else ["Real"]
        if words[2:] != rest or not (found := _VARIABLE.fullmatch(words[1])):
            message = "a variable is X_0, X_1, … or Y_0, Y_1, …, and is Real"
            raise self._script.error(message, command.at)
        if self._has_network:
            raise self._script.error("`declare-network` has declared the variables", command.at)
        role, index = int(found[1] == "Y"), int(found[2])
        if index >= self._counts[role]:
            has = f"{self._network.source} has {self._counts[role]:,} {_ROLES[role]}"
            raise self._script.error(f"there is no {found[0]}: {has}", command.at)
        self._declared[role] += found[0] not in self._tensors
        self._tensors[found[0]], self._last_at = (index + role * self._counts[0], ()), command.at

    def declare_network(self, command: Bracket) -> None:
        error = self._script.error
        if self._tensors:
            message = _NOT_READ["equal-to"] if self._has_network else "variables are declared twice"
            raise error(message, command.at)
        if len(command.items) < 2 or not isinstance(command.items[1], Word):
            raise error("`declare-network` needs the network's name", command.at)
        self._has_network, self._last_at = True, command.at
        shapes: tuple[list[tuple[int, ...]], ...] = ([], [])
        for item in command.items[2:]:
            if not isinstance(item, Bracket) or item.head not in _TENSORS:
                expected = "expected `(declare-input …)` or `(declare-output …)`"
                head = item.head if isinstance(item, Bracket) else ""
                raise error(_NOT_READ.get(head, expected), item.at)
            role = _TENSORS.index(item.head)
            shapes[role].append(self._declare_tensor(item, role))
        self.require_all()
        for role, stored in enumerate(self._network.shapes or ()):
            if not _are_laid_out_alike(tuple(shapes[role]), stored):
                ours, theirs = (", ".join(str(list(x)) for x in y) for y in (shapes[role], stored))
                has = f"{self._network.source} has {theirs}"
                raise error(f"it declares {_ROLES[role]} of shape {ours}, and {has}", command.at)

    def _declare_tensor(self, item: Bracket, role: int) -> tuple[int, ...]:
        words = [x for x in item.items if isinstance(x, Word)]
        if not len(words) == len(item.items) == 4:
            raise self._script.error(f"expected `({item.head} NAME TYPE [SIZES])`", item.at)
        _, name, kind, sizes = words
        if name.text in self._tensors or not name.text[0].isalpha():
            raise self._script.error(f"{shown(name.text)} is no fresh name", name.at)
        if kind.text in FORMATS:
            self.formats[kind.text] = None
        elif kind.text.lower() != "real":
            known = ", ".join(["real", *FORMATS])
            raise self._script.error(f"the type {shown(kind.text)} is none of {known}", kind.at)
        shape = self._numbers(sizes)
        self._tensors[name.text] = self._declared[role] + role * self._counts[0], shape
        self._declared[role] += math.prod(shape)
        return shape

    def _numbers(self, word: Word) -> tuple[int, ...]:
        if not _INDICES.fullmatch(word.text):
            message = f"expected whole numbers as in `[0,1]`, found {shown(word.text)}"
            raise self._script.error(message, word.at)
        return tuple(map(int, re.findall("[0-9]+", word.text)))

    def require_all(self) -> None:
        for role, declared, count in zip(_ROLES, self._declared, self._counts, strict=True):
            if declared != count:
                has = f"{self._network.source} has {count:,}"
                message = f"it declares {declared:,} {role}, and {has}"
                raise self._script.error(message, self._last_at)

    def variable(self, name: Word, indices: Word | None) -> int:
        first, shape = self._tensors[name.text]
        index, offset = self._numbers(indices) if indices else (), 0
        if len(index) != len(shape) or any(x >= n for x, n in zip(index, shape, strict=True)):
            written = shown(name.text + (indices.text if indices else ""))
            message = f"{written} is no element of a tensor of shape {list(shape)}"
            raise self._script.error(message, name.at)
        for x, size in zip(index, shape, strict=True):
            offset = offset * size + x
        return first + offset


def _are_laid_out_alike(declared: Shapes, stored: Shapes) -> bool:
    """Sizes of 1 do not matter, and a flat tensor has the elements of any in row-major order."""
    ours, theirs = ([[n for n in shape if n != 1] for shape in x] for x in (declared, stored))
    if len(ours) != len(theirs):
        return len(ours) == 1 and len(ours[0]) == 1
    pairs = zip(ours, theirs, strict=True)
    return all(a == b or a == [math.prod(b)] or b == [math.prod(a)] for a, b in pairs)
