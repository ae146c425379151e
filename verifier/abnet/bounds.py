"""The PAC-Bayes bound on the expected error of a randomly drawn network."""

import math

from verifier.abnet.aggregation import Layers

DELTA = 0.05


def copies(method: str, layers: Layers) -> list[int]:
    """How often each layer counts in the KL term. PBGNet's network is unfolded into a tree."""
    widths = [len(layer) if method == "pbgnet" else 1 for layer in layers]
    return [math.prod(widths[at + 1 :]) for at in range(len(layers))]


def divergence(method: str, layers: Layers, prior: Layers) -> float:
    rows = zip(copies(method, layers), layers, prior, strict=True)
    return sum(count * float(((ours - theirs) ** 2).sum()) for count, ours, theirs in rows) / 2


def complexity(kl: float, rows: int, delta: float) -> float:
    return (kl + math.log(2 * math.sqrt(rows)) - math.log(delta)) / rows


def seeger(loss: float, slack: float) -> float:
    """The greatest p ≥ loss with kl(loss ‖ p) ≤ slack, from above."""

    def term(a: float, b: float) -> float:
        return a * math.log(a / b) if a > 0 else 0.0

    low, high = loss, 1.0
    while low < (middle := (low + high) / 2) < high:
        if term(loss, middle) + term(1 - loss, 1 - middle) <= slack:
            low = middle
        else:
            high = middle
    return high


def catoni(loss: float, slack: float, c: float) -> tuple[float, float, float, float]:
    """B(C), whose least value is `seeger`, and its derivatives by the loss, the slack and C."""
    decay, scale = math.exp(-c * loss - slack), -math.expm1(-c)
    value = (1 - decay) / scale
    return value, c * decay / scale, decay / scale, (loss * decay - value * (1 - scale)) / scale
