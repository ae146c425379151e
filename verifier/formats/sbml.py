"""Boolean models in SBML-qual, read as a program in which every species is an input."""

import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, product
from typing import Any

import libsbml

from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.terms import (
    ALWAYS,
    NEVER,
    all_of,
    any_of,
    both,
    constant,
    differ,
    either,
    negate,
)
from verifier.errors import InputError
from verifier.formats.bnet_functions import MAX_SYMBOLS
from verifier.formats.files import Source
from verifier.formats.scanner import shown

_RELATIONS: dict[int, Callable[[float, float], bool]] = {
    libsbml.AST_RELATIONAL_EQ: operator.eq,
    libsbml.AST_RELATIONAL_NEQ: operator.ne,
    libsbml.AST_RELATIONAL_LT: operator.lt,
    libsbml.AST_RELATIONAL_LEQ: operator.le,
    libsbml.AST_RELATIONAL_GT: operator.gt,
    libsbml.AST_RELATIONAL_GEQ: operator.ge,
}
# libsbml drops what these are about, which would change a rule.
_FAULTS_OF_LOGIC = (
    libsbml.QualMaxLevelMustBeInt,
    libsbml.QualTransitionLOElements,
    libsbml.QualTransitionLOFuncTermElements,
    libsbml.QualTransitionLOOutputElements,
    libsbml.QualInputThreshMustBeInteger,
    libsbml.UnrecognizedElement,
)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")


def read_sbml(source: Source) -> Program:
    return _Reader(source).read()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        text = "\n".join(source.lines)
        if "<!DOCTYPE" in text:
            line = text.count("\n", 0, text.index("<!DOCTYPE")) + 1
            raise source.error("an SBML file has no DOCTYPE; is this a saved web page?", line, 1)
        # The text is decoded already, whatever its first line says.
        declared = _DECLARATION.match(text)
        body = "\n" * declared[0].count("\n") + text[declared.end() :] if declared else text
        self._document = libsbml.readSBMLFromString(f'<?xml version="1.0" encoding="UTF-8"?>{body}')
        self._position: dict[str, int] = {}
        # The species that do not state their greatest level.
        self._unbounded: set[str] = set()

    def _error(self, message: str, element: Any) -> InputError:
        line = min(max(element.getLine(), 1), len(self._source.lines))
        column = min(max(element.getColumn(), 1), len(self._source.lines[line - 1]) + 1)
        return self._source.error(message, line, column)

    def read(self) -> Program:
        document = self._document
        for error in map(document.getError, range(document.getNumErrors())):
            # Published models break many of SBML's lesser rules, which do not touch their logic.
            if (
                error.getErrorId() in _FAULTS_OF_LOGIC
                or error.isFatal()
                or error.getCategory()
                in (
                    libsbml.LIBSBML_CAT_XML,
                    libsbml.LIBSBML_CAT_MATHML_CONSISTENCY,
                )
            ):
                raise self._error(
                    f"this is not valid SBML: {error.getShortMessage().lower()}", error
                )
        qual = document.getModel() and document.getModel().getPlugin("qual")
        if not qual or not qual.getNumQualitativeSpecies():
            raise self._source.error("the file has no qualitative species (SBML-qual)", 1, 1)
        species = list(qual.getListOfQualitativeSpecies())
        for each in species:
            if not each.getId() or each.getId() in self._position:
                raise self._error("each species needs an id of its own", each)
            self._position[each.getId()] = len(self._position)
            if each.isSetMaxLevel() and each.getMaxLevel() > 1:
                raise self._multi_valued(each.getId(), each.getMaxLevel(), each)
            if not each.isSetMaxLevel():
                self._unbounded.add(each.getId())
                if each.isSetInitialLevel() and each.getInitialLevel() > 1:
                    raise self._multi_valued(each.getId(), each.getInitialLevel(), each)
        rules: dict[int, tuple[Formula, int]] = {}
        for transition in qual.getListOfTransitions():
            if not transition.getNumOutputs():
                raise self._error("this transition has no output", transition)
            for each in transition.getListOfInputs():
                if each.getTransitionEffect() == libsbml.INPUT_TRANSITION_EFFECT_CONSUMPTION:
                    raise self._error("Petri nets are not supported, only logical models", each)
            for output in transition.getListOfOutputs():
                name = output.getQualitativeSpecies()
                variable = self._variable(name, output)
                if variable in rules:
                    raise self._error(f"{shown(name)} has a second transition here", transition)
                if output.getTransitionEffect() == libsbml.OUTPUT_TRANSITION_EFFECT_PRODUCTION:
                    raise self._error("Petri nets are not supported, only logical models", output)
                if rule := self._rule(transition, name):
                    if species[variable].getConstant() and rule != (variable,):
                        raise self._error(f"{shown(name)} is constant, yet has a rule", transition)
                    rules[variable] = rule, transition.getLine()
        found = [rules.get(at, ((at,), each.getLine())) for at, each in enumerate(species)]
        return Program(
            names=_names(species),
            rules=tuple(rule for rule, _ in found),
            initial={},
            printed=tuple(range(len(species))),
            source=self._source.name,
            lines=[line for _, line in found],
        )

    def _multi_valued(self, name: str, level: int, element: Any) -> InputError:
        message = (
            f"{shown(name)} has levels up to {level}, and multi-valued models are not supported"
        )
        return self._error(f"{message}; booleanise it first, as bioLQM can", element)

    def _variable(self, name: str, element: Any) -> int:
        if name not in self._position:
            raise self._error(f"there is no species {shown(name)}", element)
        return self._position[name]

    def _rule(self, transition: Any, target: str) -> Formula | None:
        """The first term that holds gives the level. None if the transition has no term at all."""
        terms, default = list(transition.getListOfFunctionTerms()), transition.getDefaultTerm()
        if not terms and not (default and default.isSetResultLevel()):
            return None
        for term in (*terms, default):
            if not term or not term.isSetResultLevel() or term.getResultLevel() < 0:
                raise self._error(
                    "a transition needs a default term, and each term a level", transition
                )
            if term.getResultLevel() > 1:
                raise self._multi_valued(target, term.getResultLevel(), term)
        thresholds = {
            x.getId(): x.getThresholdLevel()
            for x in transition.getListOfInputs()
            if x.isSetThresholdLevel()
        }
        rule = constant(default.getResultLevel())
        for term in reversed(terms):
            holds = self._condition(term, thresholds)
            rule = either(holds, rule) if term.getResultLevel() else both(negate(holds), rule)
        return rule

    def _condition(self, term: Any, thresholds: dict[str, int]) -> Formula:
        if not term.isSetMath():
            raise self._error("this function term has no formula", term)
        done: list[Formula] = []
        pending = [(term.getMath(), False)]
        while pending:
            node, ready = pending.pop()
            children = [node.getChild(at) for at in range(node.getNumChildren())]
            if node.getType() in _RELATIONS and len(children) > 1:
                levels = [self._levels(child, term, thresholds) for child in children]
                highest = max(level for each in levels for level, _ in each)
                names = {child.getName() for child in children if child.isName()}
                if highest > 1 and (unbounded := names & self._unbounded):
                    raise self._multi_valued(min(unbounded), int(highest), term)
                done.append(all_of(_related(node.getType(), *pair) for pair in pairwise(levels)))
            elif node.isName() or node.isNumber():
                done.append(any_of(x for level, x in self._levels(node, term, thresholds) if level))
            elif ready or not children:
                first = len(done) - len(children)
                done[first:] = [self._connective(node, done[first:], term)]
            else:
                pending += [(node, True), *((child, False) for child in reversed(children))]
        return done[0]

    def _levels(
        self, node: Any, term: Any, thresholds: dict[str, int]
    ) -> list[tuple[float, Formula]]:
        """The values that an operand may have, each with its condition."""
        if node.isNumber():
            return [(node.getValue(), ALWAYS)]
        if node.getType() != libsbml.AST_NAME:
            raise self._error("only species, thresholds and numbers can be compared", term)
        if node.getName() in thresholds and node.getName() not in self._position:
            return [(thresholds[node.getName()], ALWAYS)]
        atom = (self._variable(node.getName(), term),)
        return [(0, negate(atom)), (1, atom)]

    def _connective(self, node: Any, operands: list[Formula], term: Any) -> Formula:
        match node.getType(), operands:
            case libsbml.AST_CONSTANT_TRUE, _:
                return ALWAYS
            case libsbml.AST_CONSTANT_FALSE, _:
                return NEVER
            case libsbml.AST_LOGICAL_AND, _:
                return all_of(operands)
            case libsbml.AST_LOGICAL_OR, _:
                return any_of(operands)
            case libsbml.AST_LOGICAL_NOT, [operand]:
                return negate(operand)
            case libsbml.AST_LOGICAL_IMPLIES, [premise, conclusion]:
                return either(negate(premise), conclusion)
            case libsbml.AST_LOGICAL_XOR, _:
                while len(operands) > 1:
                    operands = [*operands[2:], differ(*operands[:2])]
                    if len(operands[-1]) > MAX_SYMBOLS:
                        raise self._error(
                            f"written out, this is past the limit of {MAX_SYMBOLS:,} symbols", term
                        )
                return any_of(operands)
        name = node.getName() or node.getOperatorName() or "this operator"
        raise self._error(f"{shown(name)} with {len(operands)} operands is not supported", term)


def _related(
    relation: int, left: list[tuple[float, Formula]], right: list[tuple[float, Formula]]
) -> Formula:
    cases = list(product(left, right))
    holding = [both(x, y) for (a, x), (b, y) in cases if _RELATIONS[relation](a, b)]
    return ALWAYS if len(holding) == len(cases) else any_of(holding)


def _names(species: list[Any]) -> tuple[str, ...]:
    """A species goes by its name if no other has that name or that id, and else by its id."""
    ids = [each.getId() for each in species]
    names = [unicodedata.normalize("NFC", " ".join(each.getName().split())) for each in species]
    uses = Counter(names + [x for x, name in zip(ids, names, strict=True) if x != name])
    return tuple(
        name if name and uses[name] == 1 and not set(name) & set('"“”') else fallback
        for name, fallback in zip(names, ids, strict=True)
    )
