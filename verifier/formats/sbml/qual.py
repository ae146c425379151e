"""Boolean models in SBML-qual, read as a program in which every species is an input."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bnlogic.models.formula import Formula
from bnlogic.models.program import Program
from bnlogic.models.terms import NEVER, all_of, any_of, constant, negate
from verifier.formats.files import Source
from verifier.formats.names import suggestion
from verifier.formats.sbml.elements import Element, parse_xml
from verifier.formats.sbml.mathml import Identifiers, multi_valued
from verifier.formats.scanner import shown

_QUAL = "http://www.sbml.org/sbml/level3/version1/qual/version1"
_COMMON_ATTRIBUTES = ("id", "name", "metaid", "sboTerm")
# AEON adds `essential`, which like `sign` only describes the rule.
_ATTRIBUTES = {
    "qualitativeSpecies": ("compartment", "constant", "initialLevel", "maxLevel"),
    "input": ("qualitativeSpecies", "transitionEffect", "thresholdLevel", "sign", "essential"),
    "output": ("qualitativeSpecies", "transitionEffect", "outputLevel"),
    "functionTerm": ("resultLevel",),
    "defaultTerm": ("resultLevel",),
}
_LISTS = ("listOfQualitativeSpecies", "listOfTransitions")
_DRAWING_PACKAGES = ("/layout/", "/render/")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_LEVEL = re.compile(r"\+?[0-9]{1,18}")
# GINsim exports through bioLQM, which gives its one compartment this id.
_BIOLQM_COMPARTMENT = "comp1"
_NAMES_IN_A_NOTE = 6


@dataclass(frozen=True)
class _Species:
    element: Element
    id: str
    name: str
    compartment: str
    is_constant: bool
    initial: int | None
    greatest: int | None


def read_sbml(source: Source) -> Program:
    return _QualReader(source).read()


class _QualReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._positions: dict[str, int] = {}
        self._unbounded: set[str] = set()
        self._ignored_attributes: dict[str, None] = {}

    def read(self) -> Program:
        model = self._model()
        listed = _members(model, "listOfQualitativeSpecies", "qualitativeSpecies")
        if not listed:
            raise model.error("the file has no qualitative species (SBML-qual)")
        species = list(map(self._species, listed))
        self._refuse_core_assignments(model)
        fixed = _fixed_levels(species)
        rules: dict[int, tuple[Formula, int]] = {}
        for transition in _members(model, "listOfTransitions", "transition"):
            for at, rule in self._transition(transition):
                name = shown(species[at].id)
                if at in rules:
                    raise transition.error(f"{name} has a second transition here")
                if rule == (at,) and species[at].greatest == 0:
                    continue
                if rule == (at,):
                    # BoolNet gives a fixed gene no transition, so this is an input.
                    fixed.pop(at, None)
                if species[at].greatest == 0 and rule != NEVER:
                    raise transition.error(f"{name} has the greatest level 0, yet has a rule")
                expected = constant(fixed[at]) if at in fixed else (at,)
                if species[at].is_constant and rule != expected:
                    raise transition.error(f"{name} is constant, yet has a rule")
                rules[at] = rule, transition.line
        names = _names(species)
        self._add_notes(species, names, fixed, set(rules))
        for at, each in enumerate(species):
            rules.setdefault(at, (constant(fixed[at]) if at in fixed else (at,), each.element.line))
        return Program(
            names=names,
            rules=tuple(rules[at][0] for at in range(len(species))),
            initial={},
            printed=tuple(range(len(species))),
            source=self._source.name,
            lines=[rules[at][1] for at in range(len(species))],
        )

    def _model(self) -> Element:
        root = parse_xml(self._source)
        model = root.child("model")
        if root.tag != "sbml" or model is None:
            raise root.error("this is not valid SBML: it has no `sbml` element with a `model`")
        for (package, name), value in root.attributes.items():
            harmless = package in ("", _QUAL) or any(x in package for x in _DRAWING_PACKAGES)
            if name == "required" and _BOOLEANS.get(value.strip(), True) and not harmless:
                raise root.error(f"the model needs the package {package}, which is not supported")
        for child in model.children:
            if child.namespace == _QUAL and child.tag not in _LISTS:
                raise child.error(f"this is not valid SBML: {shown(child.tag)} is no part of qual")
        return model

    def _refuse_core_assignments(self, model: Element) -> None:
        """Refuse the rules, events and initial assignments of core SBML that set a species."""
        pending = [child for child in model.children if child.tag not in _LISTS]
        while pending:
            element = pending.pop()
            pending += element.children
            for key in ("variable", "symbol"):
                if (name := element.attributes.get(("", key))) in self._positions:
                    raise element.error(
                        f"{shown(element.tag)} sets {shown(str(name))}, and only transitions can"
                    )

    def _attributes(self, element: Element) -> dict[str, str]:
        """The element's own attributes. Writers differ on whether these have the qual prefix."""
        known, found = (*_COMMON_ATTRIBUTES, *_ATTRIBUTES[element.tag]), dict[str, str]()
        for (namespace, name), value in element.attributes.items():
            if name in known and namespace in ("", _QUAL, element.namespace):
                if found.setdefault(name, value.strip()) != value.strip():
                    raise element.error(f"this is not valid SBML: `{name}` is given twice")
            elif hint := suggestion(name, _ATTRIBUTES[element.tag]):
                raise element.error(f"{shown(name)} is no attribute of SBML-qual{hint}")
            elif namespace in ("", _QUAL):
                self._ignored_attributes[name] = None
        return found

    def _species(self, element: Element) -> _Species:
        given = self._attributes(element)
        element.parts()
        name = given.get("id", "")
        if not name or name in self._positions:
            raise element.error("each species needs an id of its own")
        if not re.fullmatch(r'[^\s"“”]+', name):
            raise element.error("this is not valid SBML: an id has no spaces or quotes")
        self._positions[name] = len(self._positions)
        is_constant = _BOOLEANS.get(given.get("constant", "false").lower())
        if is_constant is None:
            raise element.error("this is not valid SBML: `constant` is true or false")
        initial, greatest = (_level(element, given, key) for key in ("initialLevel", "maxLevel"))
        if greatest is None:
            self._unbounded.add(name)
        if (highest := (initial or 0) if greatest is None else greatest) > 1:
            raise multi_valued(name, highest, element)
        if greatest == 0 and initial:
            raise element.error(f"{shown(name)} starts at {initial}, above its greatest level 0")
        label, compartment = given.get("name", ""), given.get("compartment", "")
        return _Species(element, name, label, compartment, is_constant, initial, greatest)

    def _transition(self, transition: Element) -> list[tuple[int, Formula]]:
        """The position of each output, with its rule. A transition without terms gives no rule."""
        transition.parts("listOfInputs", "listOfOutputs", "listOfFunctionTerms")
        inputs: dict[str, tuple[str, int | None]] = {}
        regulators = set()
        for element in _members(transition, "listOfInputs", "input"):
            given = self._link(element, "none", "consumption")
            link = given["qualitativeSpecies"], _level(element, given, "thresholdLevel")
            regulators.add(link[0])
            if "id" in given and inputs.setdefault(given["id"], link) != link:
                raise element.error("each input needs an id of its own")
        outputs = []
        for element in _members(transition, "listOfOutputs", "output"):
            given = self._link(element, "assignmentLevel", "production")
            outputs.append(given["qualitativeSpecies"])
            if outputs[-1] not in self._positions:
                raise element.error(f"there is no species {shown(outputs[-1])}")
            if "outputLevel" in given:
                self._ignored_attributes["outputLevel"] = None
        if not outputs:
            raise transition.error("this transition has no output")
        rule = self._rule(
            transition, outputs[0], Identifiers(self._positions, self._unbounded, inputs)
        )
        if rule is None and regulators - set(outputs):
            # This is how AEON writes a rule that is unknown.
            raise transition.error(f"{shown(outputs[0])} has inputs, but no term gives its rule")
        return [] if rule is None else [(self._positions[name], rule) for name in outputs]

    def _link(self, element: Element, logical: str, petri: str) -> dict[str, str]:
        """The attributes of an input or an output, whose effect must be the `logical` one."""
        given = {"qualitativeSpecies": ""} | self._attributes(element)
        element.parts()
        effect = given.get("transitionEffect", logical)
        if effect.lower() == petri:
            raise element.error("Petri nets are not supported, only logical models")
        if effect.lower() != logical.lower():
            raise element.error(f"this is not valid SBML: {shown(effect)} is no transition effect")
        return given

    def _rule(self, transition: Element, target: str, scope: Identifiers) -> Formula | None:
        """The first term that holds gives the level. None if the transition has no term at all."""
        listed = transition.child("listOfFunctionTerms")
        if listed is None:
            return None
        terms = listed.parts("functionTerm", "defaultTerm")["functionTerm"]
        default = listed.child("defaultTerm")
        if not terms and (default is None or "resultLevel" not in self._attributes(default)):
            return None
        if default is None:
            raise transition.error("a transition needs a default term")
        default.parts()
        # The terms are joined from the last one, and a run of terms of one level in one step.
        runs: list[tuple[int, list[Formula]]] = []
        for term in terms:
            level = self._result(term, target)
            term.parts("math")
            if (math := term.child("math")) is None:
                raise term.error("this function term has no formula")
            if not runs or runs[-1][0] != level:
                runs.append((level, []))
            runs[-1][1].append(scope.condition(math))
        rule = constant(self._result(default, target))
        for level, holds in reversed(runs):
            rule = any_of([*holds, rule]) if level else all_of([*map(negate, holds), rule])
        return rule

    def _result(self, term: Element, target: str) -> int:
        level = _level(term, self._attributes(term), "resultLevel")
        if level is None:
            raise term.error("each term needs a `resultLevel`")
        if level > 1:
            raise multi_valued(target, level, term)
        return level

    def _add_notes(
        self, species: list[_Species], names: Sequence[str], fixed: dict[int, int], ruled: set[int]
    ) -> None:
        others = [(names[at], at, each) for at, each in enumerate(species) if at not in fixed]
        started = [(name, each) for name, _, each in others if each.initial is not None]
        topics = {
            "these species are constants, by the levels that the file gives them: {}": [
                f"{names[at]}={level}" for at, level in fixed.items()
            ],
            "these species are free inputs, and their initial levels are ignored: {}; "
            "--fix holds an input at a level": [
                f"{name}={each.initial}" for name, each in started if each.is_constant
            ],
            "runs start from every state, so the initial levels of {} are ignored": [
                name for name, each in started if not each.is_constant
            ],
            "these species have no rule, and keep their values as free inputs: {}": [
                name for name, at, each in others if at not in ruled and not each.is_constant
            ],
            "these attributes are ignored: {}": list(self._ignored_attributes),
        }
        for text, items in topics.items():
            if items:
                listed = ", ".join(map(shown, items[:_NAMES_IN_A_NOTE]))
                if len(items) > _NAMES_IN_A_NOTE:
                    listed += f" and {len(items) - _NAMES_IN_A_NOTE:,} more"
                self._source.notes.append(f"{self._source.name}: {text.format(listed)}")


def _members(parent: Element, list_tag: str, tag: str) -> list[Element]:
    listed = parent.child(list_tag)
    return [] if listed is None else listed.parts(tag)[tag]


def _level(element: Element, given: dict[str, str], key: str) -> int | None:
    if key in given and not _LEVEL.fullmatch(given[key]):
        raise element.error(f"this is not valid SBML: `{key}` is a whole number, 0 or more")
    return int(given[key]) if key in given else None


def _fixed_levels(species: list[_Species]) -> dict[int, int]:
    """The level of each species that is a constant, and not a free input, by its position.

    BoolNet writes a fixed gene as constant, with `initialLevel` and `maxLevel` at its value, and
    gives no other species an initial level. GINsim, bioLQM and CellCollective mark free inputs as
    constant too. An input that is on in the start state of their file has the attributes of a gene
    fixed at 1, so there the rest of the file decides.
    """
    has_start_state = any(x.initial is not None and not x.is_constant for x in species)
    fixed = {}
    for at, each in enumerate(species):
        may_be_input = has_start_state or each.compartment == _BIOLQM_COMPARTMENT
        if each.greatest == 0:
            fixed[at] = 0
        elif each.is_constant and each.initial == each.greatest == 1 and not may_be_input:
            fixed[at] = 1
    return fixed


def _names(species: list[_Species]) -> tuple[str, ...]:
    """A species goes by its name if no other has that name or that id, and else by its id."""
    ids = [each.id for each in species]
    names = [unicodedata.normalize("NFC", " ".join(each.name.split())) for each in species]
    uses = Counter(names + [x for x, name in zip(ids, names, strict=True) if x != name])
    return tuple(
        name if name and uses[name] == 1 and not set(name) & set('"“”') else fallback
        for name, fallback in zip(names, ids, strict=True)
    )
