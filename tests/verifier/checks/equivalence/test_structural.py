"""Two networks that share most of their rules."""

import random
import re

import pytest

import verifier
from bnlogic.models.pairing import pair
from support import model
from verifier.checks.equivalence.outcomes import Settings
from verifier.checks.equivalence.structural import run_in_step
from verifier.engines.solvers.choice import EngineChoice


def wide(seed=0):
    """Far too large for the engines: 154 weights of single precision."""
    rng, lines = random.Random(seed), ["system 24 7 2", "x0 :- x0", "x1 :- x1"]
    sources = ["x0", "x1"]
    for layer, width in enumerate((12, 10, 1)):
        names = [f"n{layer}_{at}" for at in range(width)]
        for name in names:
            terms = " ".join(f"{rng.uniform(-1, 1):+.4f}*{source}" for source in sources)
            lines.append(f"{name} :- {'relu' if width > 1 else 'identity'}({terms} + 0.5)")
            lines.append(f"{name}^0 = 0")
        sources = names
    return "\n".join([*lines, "print n2_0"])


def commuted(text, node):
    return re.sub(rf"(?<={node} :- relu\()(\S+) (\S+)", r"\2 \1", text)


def renamed(text):
    head, rules = (
        text.splitlines()[:3],
        text.replace("n1_", "m").replace("n0_", "k").splitlines()[3:],
    )
    random.Random(0).shuffle(rules)
    return "\n".join(head + rules)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "method"),
    [
        (renamed, "induction on equal rules"),
        (lambda text: text + "\nunused :- n0_1\nunused^0 = 1", "induction on equal rules"),
        (lambda text: renamed(commuted(text, "n1_3")), "induction on equal rules and local proofs"),
    ],
)
def test_harmless_changes(change, method, write):
    result = verifier.equiv(write("a.nn", wide()), write("b.nn", change(wide())), timeout=120)
    assert (result.verdict, result.method, result.delay) == (
        "proved",
        method,
        verifier.Delay(1, True),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda text: re.sub(r"(?<=n0_3 :- relu\()\S+\*", "0.123*", text),
        lambda text: text.replace("n1_2^0 = 0", "n1_2^0 = 1"),
        lambda text: text + "\nsum sequential",
        lambda text: text + "\nrounding truncate",
        lambda text: text + "\nattention every 2",
        lambda text: text.replace("x0 :- x0\nx1 :- x1", "x1 :- x1\nx0 :- x0"),
    ],
)
def test_harmful_changes(change, write):
    # Simulation refutes these before the structural proof is tried, so that is asked directly.
    pairing = pair(model(wide()), model(change(wide())))
    assert run_in_step(pairing, Settings(None, EngineChoice.AUTO)) is None
    result = verifier.equiv(write("a.nn", wide()), write("b.nn", change(wide())), timeout=120)
    assert result.verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize(("source", "verdict"), [("h", "proved"), ("a", "refuted")])
def test_a_window_knows_the_range_of_an_activation(source, verdict, write, limit_effort):
    limit_effort(simulation=False)
    text = (
        f"system 8 3 2\na :- a\nh :- relu(0.3*a + 1)\nh^0 = 0\ny :- F({source})\ny^0 = 0\nprint y"
    )
    result = verifier.equiv(
        write("a.nn", text.replace("F", "relu")), write("b.nn", text.replace("F", "identity"))
    )
    assert (result.verdict, "local proofs" in result.method) == (verdict, verdict == "proved")
