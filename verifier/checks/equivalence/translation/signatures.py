"""Which of some simulated signals hold a number, and in which code."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bnlogic.aig.words import Word
from bnlogic.reference.codes import Code, Codebook, Field

# For some variables, the codes that fit them.
Matches = dict[int, list[Code]]


class Signatures:
    """The words of some variables, and the way back from a word to its variables."""

    def __init__(self, words: Mapping[int, int], mask: int) -> None:
        self.words, self.mask = words, mask

    @cached_property
    def active(self) -> dict[int, int]:
        return {x: word for x, word in self.words.items() if word and word != self.mask}

    @cached_property
    def index(self) -> dict[int, list[int]]:
        return _index(self.active.items())


class Matcher:
    def __init__(self, codebook: Codebook) -> None:
        self._codebook = codebook
        # How often each feature was the only one to fit.
        self._votes: Counter[int] = Counter()

    def best(self, codes: Sequence[Code]) -> Code:
        """Where samples cannot tell features apart, the one that the program uses elsewhere."""
        if len(codes) == 1:
            self._votes[codes[0].feature >> 1] += 1
        return max(codes, key=lambda code: (code.feature <= 1, self._votes[code.feature >> 1]))

    def match(
        self,
        signatures: Signatures,
        number: Word,
        novel: Callable[[Matches, Collection[int]], Collection[int]],
    ) -> tuple[Matches, bool]:
        """The variables that hold the number in some code, and whether they determine it.

        If the known codes do not, bits may be open at zero, and failing that new codes are learnt.
        `novel` picks the variables worth that, given the matches and all that would fit.
        """
        mask = signatures.mask
        *features, nonzero = self._codebook.circuit.evaluate(number, mask)
        exact: Matches = defaultdict(list)
        for feature, word in _both_ways(features, nonzero):
            for at_zero in (0, 1) if nonzero != mask else (0,):
                for variable in signatures.index.get(word | (nonzero ^ mask) * at_zero, ()):
                    exact[variable].append(Code(feature, at_zero))
        if self._determine(signatures, self._touched(exact), number, nonzero):
            return exact, True
        loose = self._loosely(signatures, number) | exact
        if self._determine(signatures, self._touched(loose), number, nonzero):
            return loose, True
        tables = dict(_tables(signatures, self._codebook.fields, number, nonzero, loose))
        chosen = novel(loose, tables) if tables else ()
        touched = self._touched(loose) | {x: set(tables[x][0]) for x in chosen}
        if not chosen or not self._determine(signatures, touched, number, nonzero):
            return loose, False
        for variable in chosen:
            self._codebook.learn(*tables[variable])
        return self._loosely(signatures, number) | exact, True

    def learn(self, signatures: Signatures, number: Word) -> Matches:
        """The matches of these variables, after learning a code for each that has none."""
        nonzero = self._codebook.circuit.evaluate(number, signatures.mask)[-1]
        known = self._loosely(signatures, number)
        tables = list(_tables(signatures, self._codebook.fields, number, nonzero, known))
        for _, table in tables:
            self._codebook.learn(*table)
        return self._loosely(signatures, number) if tables else known

    def _touched(self, matches: Matches) -> dict[int, set[int]]:
        """For each variable, the bits of the member on which one of its codes depends."""
        supports = self._codebook.supports
        return {
            x: {bit for y in codes for bit in supports[y.feature >> 1]}
            for x, codes in matches.items()
        }

    def _determine(
        self, signatures: Signatures, touched: dict[int, set[int]], number: Word, nonzero: int
    ) -> bool:
        """Whether the variables determine the number. It is asked field by field, since in a wide
        system a few digits tell all samples apart.
        """
        words, mask = signatures.words, signatures.mask
        known = {0, nonzero} | {words[x] & nonzero ^ flip for x in touched for flip in (0, nonzero)}
        for field in self._codebook.parts:
            if unknown := [number[at] for at in field if number[at] not in known]:
                own = [
                    words[x] & nonzero for x, bits in touched.items() if not bits.isdisjoint(field)
                ]
                if not determines([nonzero, *own], unknown, mask):
                    return False
        return determines([words[x] for x in touched], [nonzero], mask)

    def _loosely(self, signatures: Signatures, number: Word) -> Matches:
        """The matches on the lanes in which the number is not zero."""
        mask, found = signatures.mask, defaultdict(list)
        *features, nonzero = self._codebook.circuit.evaluate(number, mask)
        index = _index((x, word & nonzero) for x, word in signatures.active.items())
        for feature, word in _both_ways(features, nonzero):
            for variable in index.get(word, ()):
                rest = signatures.words[variable] & ~nonzero
                at_zero = None if rest not in (0, nonzero ^ mask) else int(rest != 0)
                if feature > 1 or at_zero is not None:
                    found[variable].append(Code(feature, at_zero))
        return found


def determines(words: Iterable[int], number: Word, mask: int) -> bool:
    """Whether lanes that agree in all the words have one number."""
    lanes = mask.bit_length()
    ours, theirs = _row_hashes(set(words), lanes), _row_hashes(set(number), lanes)
    return len(np.unique(ours)) == len(np.unique(ours + theirs * np.uint64(0x9E3779B97F4A7C15)))


def _row_hashes(
    words: Collection[int], lanes: int
) -> "np.ndarray[tuple[int], np.dtype[np.uint64]]":
    size = -(-lanes // 8)
    data = np.frombuffer(b"".join(word.to_bytes(size, "little") for word in words), np.uint8)
    bits = np.unpackbits(data.reshape(len(words), size), 1, lanes, "little")
    weights = np.random.default_rng(len(words)).integers(1 << 63, size=len(words), dtype=np.uint64)
    return weights @ bits


def _index(words: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    index = defaultdict(list)
    for variable, word in words:
        index[word].append(variable)
    return index


def _both_ways(features: Sequence[int], nonzero: int) -> Iterator[tuple[int, int]]:
    for at, word in enumerate(features):
        yield 2 * at, word & nonzero
        yield 2 * at + 1, word & nonzero ^ nonzero


def _tables(
    signatures: Signatures, fields: Sequence[Field], number: Word, nonzero: int, known: Matches
) -> Iterator[tuple[int, tuple[Field, dict[int, int]]]]:
    """The variables that are a function of one field, each with the table that the lanes show."""
    remaining = {
        x: y
        for x, y in signatures.active.items()
        if x not in known and y & nonzero not in (0, nonzero)
    }
    for field in fields:
        classes = {0: nonzero}
        for place, position in enumerate(field):
            word = number[position]
            halves = (
                (x | bit << place, y & word ^ y * (1 - bit))
                for x, y in classes.items()
                for bit in (0, 1)
            )
            classes = {value: lanes for value, lanes in halves if lanes}
        largest_first = sorted(classes.values(), key=int.bit_count, reverse=True)
        for variable, word in list(remaining.items()):
            if all(word & lanes in (0, lanes) for lanes in largest_first):
                del remaining[variable]
                yield variable, (field, {x: int(word & lanes != 0) for x, lanes in classes.items()})
