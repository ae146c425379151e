"""A simplified program in words."""

from collections.abc import Iterator
from fractions import Fraction

from verifier.formats.names import quoted
from verifier.reports.layout import LISTED, Headline, Summary, excerpt, method_lines, subject
from verifier.results import SimplifyResult

# Rules that take more than this are left to the file.
_MOST_LINES, _MOST_CHARACTERS = 24, 1200


def rule_summary(result: SimplifyResult) -> Summary:
    file = subject(result, result.left)
    inputs = "inputs of -1 and 1" if result.bipolar else "inputs of 0 and 1"
    if result.claim is not None:
        claim = f"tells where {file} has {excerpt(result.claim)}, on {inputs}"
    elif result.argmax:
        claim = f"tells which output of {file} is greatest, on {inputs}"
    else:
        claim = f"is equivalent{' in binary' * (result.kind == 'in-binary')} to {file}"
        sides = ["inputs"] * result.bipolar + ["outputs"] * result.signs
        claim += f", with false for -1 in the {' and '.join(sides)}" * bool(sides)
    details = [*_rule_lines(result), *method_lines(result)]
    was = "" if result.size_before is None else f", down from {result.size_before:,}"
    was = "" if result.size == result.size_before else was
    wrote = f"{result.right}, size {result.size:,}{was}" if result.written else "nothing"
    headline = Headline.of(result.verdict, f"{result.right} {claim}", "")
    return Summary(headline, [*details, f"  wrote    {wrote}"], result.notes)


def _rule_lines(result: SimplifyResult) -> Iterator[str]:
    if len(result.rules) <= _MOST_LINES and sum(map(len, result.rules)) <= _MOST_CHARACTERS:
        yield from (f"  {'' if at else 'rule':9}{rule}" for at, rule in enumerate(result.rules))
    for at, (name, share) in enumerate(list(result.shares.items())[:LISTED]):
        yield f"  {'' if at else 'share':9}{quoted(name)} is true on {_share(Fraction(share))}"


def _share(share: Fraction) -> str:
    if share.denominator == 1:
        return "all inputs" if share else "no input"
    return f"{share} of the inputs ({float(100 * share):.3g}%)"
