"""Random networks as text."""

import random
from itertools import pairwise


def dense(widths, system, seed=1):
    """ReLU layers, printed once when the last has its values."""
    rng = random.Random(seed)
    layers = [[f"x{at}" for at in range(widths[0])]]
    layers += [[f"h{n}_{at}" for at in range(width)] for n, width in enumerate(widths[1:], 1)]
    lines = [f"{name} :- {name}" for name in layers[0]]
    for sources, names in pairwise(layers):
        lines += [_rule(name, "relu", sources, rng) for name in names]
    return _text(system, lines, layers[-1], f"rounds {len(widths) - 1}")


def recurrent(system, activation="relu", seed=1):
    """Two inputs, three nodes that feed each other, and an output, printed in every round."""
    rng, hidden = random.Random(seed), ["h0", "h1", "h2"]
    lines = ["x0 :- x0", "x1 :- x1"]
    lines += [_rule(name, activation, ["x0", "x1", *hidden], rng) for name in hidden]
    return _text(system, [*lines, _rule("y", activation, hidden, rng)], ["y"], "always")


def _rule(name, activation, sources, rng):
    terms = [f"{rng.uniform(-1, 1):+.9f}*{source}" for source in sources]
    return f"{name} :- {activation}({' '.join(terms)} {rng.uniform(-1, 1):+.9f})\n{name}^0 = 0"


def _text(system, rules, printed, attention):
    head = "system {} {} {}".format(*system)
    return "\n".join([head, *rules, f"print {', '.join(printed)}", f"attention {attention}", ""])
