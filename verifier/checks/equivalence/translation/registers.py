"""Guesses which registers hold which node, and in which code, from runs of both sides."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from bnlogic.reference.codes import NEVER_SET, Code
from verifier.checks.equivalence.translation.problem import Claim, Claims
from verifier.checks.equivalence.translation.runs import SimulatedSteps, wrong_lanes
from verifier.checks.equivalence.translation.signatures import Matcher, Matches, Signatures

# A node that has all the registers it needs must fit so many times better than one that has not.
_PENALTY = 8


class Registers:
    def __init__(self, claims: Claims, runs: SimulatedSteps) -> None:
        self.claims, self.runs, self._translation = claims, runs, claims.translation
        self.matcher = Matcher(claims.translation.codebook)
        self._signatures = Signatures(runs.leaves, runs.mask)
        # The nodes whose registers determine them.
        self._whole: set[int] = set()

    def guess(self) -> float:
        """Returns the share of the registers that change which are explained."""
        claims, runs, active = self.claims, self.runs, self._signatures.active
        spare = Signatures({x: active[x] for x in self.unexplained}, runs.mask)
        for node, number in runs.nodes.items():
            value = self._translation.state(node)
            whole = False
            if spare.words:
                matches, whole = self.matcher.match(spare, number, self._unclaimed)
                found = {x: self.matcher.best(y) for x, y in matches.items()}
                if whole or value not in claims.forms:
                    claims.replace(value, found | claims.of_value[value])
            self._whole.update([node] * (whole or value in claims.forms))
        for leaf, word in runs.leaves.items():
            if leaf not in active and not claims.of_gate[leaf]:
                constant = Claim(self._translation.nothing, NEVER_SET.flipped(word & 1))
                claims.replace_at(leaf, [constant])
        return 1 - len(self.unexplained) / (1 + len(active))

    @property
    def unexplained(self) -> list[int]:
        return self._unclaimed({}, self._signatures.active)

    def close_at_zero(self) -> None:
        """A bit that a fault has had left open at zero gets the value that the runs show there."""
        runs, translation = self.runs, self._translation
        for node, number in runs.nodes.items():
            value = translation.state(node)
            zero = translation.codebook.circuit.evaluate(number, runs.mask)[-1] ^ runs.mask
            codes = dict(self.claims.of_value[value])
            for leaf in codes.keys() & runs.leaves.keys() if zero else ():
                if codes[leaf].at_zero is None and runs.leaves[leaf] & zero in (0, zero):
                    codes[leaf] = codes[leaf]._replace(at_zero=int(runs.leaves[leaf] & zero != 0))
            self.claims.replace(value, codes)

    def guess_roughly(self) -> set[int]:
        """For a program that is wrong: a register that matches nothing gets the nearest code.
        Returns the nodes that their other registers do not determine.
        """
        runs, words, unclaimed = self.runs, self._signatures.active, self.unexplained
        lacking = set(runs.nodes) - self._whole if unclaimed else set()
        # A code must do better than a constant does.
        best = {x: min(words[x].bit_count(), (words[x] ^ runs.mask).bit_count()) for x in unclaimed}
        for node in sorted(runs.nodes) if unclaimed else ():
            value, number = self._translation.state(node), runs.nodes[node]
            *features, nonzero = self._translation.codebook.circuit.evaluate(number, runs.mask)
            distinct = {word & nonzero: at for at, word in reversed(list(enumerate(features)))}
            count, zeros = nonzero.bit_count(), (nonzero ^ runs.mask).bit_count()
            for leaf in unclaimed:
                word, set_at_zero = words[leaf] & nonzero, (words[leaf] & ~nonzero).bit_count()
                for feature, at in distinct.items():
                    errors = (word ^ feature).bit_count()
                    total = min(errors, count - errors) + min(set_at_zero, zeros - set_at_zero)
                    total *= 1 if node in lacking else _PENALTY
                    if total < best[leaf]:
                        best[leaf] = total
                        code = Code(2 * at + (2 * errors > count), int(2 * set_at_zero > zeros))
                        self.claims.replace_at(leaf, [Claim(value, code)])
        return lacking

    def update(self, loaded: Mapping[int, Matches]) -> set[int]:
        """A register holds what its next literal was found to be, if the runs agree. `loaded` has
        the matches of next literals by value. Returns the sources that have gained a claim.
        """
        claims, runs, translation = self.claims, self.runs, self._translation
        loading = defaultdict(set)
        for leaf, _, following in claims.step.registers.values():
            loading[following >> 1].add((leaf >> 1, following & 1))
        options: dict[int, list[Claim]] = defaultdict(list)
        for node, number in runs.nodes.items():
            if (source := translation.state(node)) in claims.forms:
                continue
            features = translation.codebook.circuit.evaluate(number, runs.mask)
            for variable, codes in loaded.get(claims.following(node), {}).items():
                for leaf, flip in loading[variable]:
                    word, offered = runs.leaves[leaf], (each.flipped(flip) for each in codes)
                    fitting = [x for x in offered if not wrong_lanes(word, features, x, runs.mask)]
                    if (known := claims.of_value[source].get(leaf)) in fitting:
                        options[leaf].append(Claim(source, known))
                    elif fitting:
                        options[leaf].append(Claim(source, self.matcher.best(fitting)))
        changed = set()
        for leaf, found in options.items():
            if all(2 * leaf not in claims.forms.get(x.value, ()) for x in claims.of_gate[leaf]):
                changed |= {x.value for x in found if x not in claims.of_gate[leaf]}
                claims.replace_at(leaf, found)
        return changed

    def _unclaimed(self, _: Matches, leaves: Collection[int]) -> list[int]:
        return [x for x in leaves if not self.claims.of_gate[x]]
