"""The deletion loop of `verify explain` with Marabou as its oracle, which reasons over the reals.

Usage: MODEL.onnx IMAGE.npy RADIUS SECONDS OUT.json, where the seconds are processor time.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from maraboupy import Marabou, MarabouCore

from bnlogic.models.conditions import Condition
from bnlogic.models.domains import flat
from bnlogic.numbers.ieee import of_double, real
from verifier.checks.reasons import decisions
from verifier.checks.reasons.problem import ReasonProblem
from verifier.checks.reasons.unrolled import UnrolledOracle
from verifier.engines.solvers.choice import EngineChoice
from verifier.formats.arguments.reading import Reading

SECONDS_FOR_A_QUESTION = 10


def our_order(path, image, low, high):
    """The order in which `verify explain` frees the pixels, and the class."""
    (network,) = Reading().load([path], [])
    given, lows, highs = (
        tuple((real(of_double(x)),) for x in y.tolist()) for y in (image, low, high)
    )
    worded = decisions.made_by(network, given)
    box = dict(enumerate(zip(flat(lows), flat(highs), strict=True)))
    problem = ReasonProblem(network, worded.decision, given, box, Condition())
    return UnrolledOracle.of(problem, EngineChoice.AUTO).order(), int(worded.words.split("_")[1])


def main(path, image, radius, seconds, output):
    deadline, image = float(seconds), np.load(image).astype(np.float32)
    low, high = ((image + x * np.float32(radius)).clip(0, 1) for x in (-1, 1))
    pending, winner = our_order(path, image, low, high)
    network = Marabou.read_onnx(path)
    inputs, outputs = network.inputVars[0].ravel(), network.outputVars[0].ravel()
    options = Marabou.createOptions(verbosity=0, timeoutInSeconds=SECONDS_FOR_A_QUESTION)
    rivals = [x for x in range(len(outputs)) if x != winner]

    def ask(free):
        for at, variable in enumerate(inputs):
            network.setLowerBound(variable, float((low if at in free else image)[at]))
            network.setUpperBound(variable, float((high if at in free else image)[at]))
        for rival in list(rivals):
            query, beats = network.getInputQuery(), MarabouCore.Equation(MarabouCore.Equation.LE)
            beats.addAddend(1, outputs[winner])
            beats.addAddend(-1, outputs[rival])
            beats.setScalar(0)
            query.addEquation(beats)
            if (answer := MarabouCore.solve(query, options, "")[0]) != "unsat":
                # The class that has won is likely to win again.
                rivals.sort(key=lambda x: x != rival)
                return answer
        return "unsat"

    free, needed, size = set(), 0, 1 + len(pending) // 8
    while pending and time.process_time() < deadline:
        block = pending[:size]
        if (answer := ask(free.union(block))) == "unsat":
            free, pending, size = (
                free.union(block),
                pending[size:],
                len(block) + 1 + len(block) // 2,
            )
        elif len(block) > 1:
            size = len(block) // 2
        else:
            pending, needed = pending[1:], needed + (answer == "sat")
    kept = len(inputs) - len(free)
    Path(output).write_text(json.dumps({"kept": kept, "doubtful": kept - needed}))


if __name__ == "__main__":
    main(*sys.argv[1:])
