"""A model in memory, which every function takes where it takes a path."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bnlogic.aig.sequential import Sequential
from bnlogic.models.base import Model as Rules
from verifier.api import building
from verifier.api.arguments import checked, described
from verifier.commands.info import measure
from verifier.errors import InputError
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec, any_system_of
from verifier.formats.blocks.reader import flat
from verifier.formats.files import HeldFile, read_bytes, read_source, write_all
from verifier.formats.models import (
    FORMATS,
    extension,
    format_of,
    is_aiger,
    is_onnx,
    model_text,
    read_file,
    rule_text,
)
from verifier.formats.names import quoted
from verifier.results import InfoResult

# The formats that are text, by their extensions without the dot. ASCII AIGER is one.
_TEXT_FORMATS = [x[1:] for each in FORMATS if each.parse for x in each.extensions] + ["aag"]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A program, a network or a circuit. It never changes, whatever becomes of its file.

    It is made by `parse`, `load`, `translate` or one of the `from_` methods. Two models are equal
    if they have the same format and content.
    """

    _file: HeldFile

    def __post_init__(self) -> None:
        if not isinstance(self._file, HeldFile):
            raise InputError("a Model is made by verifier.load, verifier.parse or Model.from_…")

    @staticmethod
    @checked
    def from_rules(
        rules: Mapping[Any, Any],
        *,
        initial: Mapping[Any, Any] | None = None,
        printed: Sequence[Any] | None = None,
        attention: str | None = None,
        name: str | None = None,
    ) -> "Model":
        """A program. A rule is text as in a .bnl file, a truth value or a sympy expression.

        Variables without an `initial` value are the inputs. `attention` is as in a file.
        """
        text = building.program_text(rules, initial or {}, printed or (), attention)
        return parse(text, "bnl", name=name)

    @staticmethod
    @checked
    def from_weights(
        weights: Iterable[Any],
        biases: Iterable[Any] | None = None,
        *,
        activations: str | Sequence[str] = "relu",
        system: SystemSpec = "float32",
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        name: str | None = None,
    ) -> "Model":
        """A feedforward network, which prints its last layer once.

        A layer's matrix has a row for each of its nodes, as in PyTorch. `activations` has a name
        for each layer. A single name is for the hidden layers, and leaves the last one linear.
        """
        numbers = any_system_of(system)
        text = building.network_text(weights, biases, activations, numbers, inputs, outputs)
        return parse(text, "nn", name=name)

    @staticmethod
    @checked
    def from_onnx(proto: object, *, approximate: bool = False, name: str | None = None) -> "Model":
        """The network of an `onnx.ModelProto`, read as its file would be."""
        if type(proto).__name__ != "ModelProto" or not hasattr(proto, "SerializeToString"):
            raise InputError(f"`proto` takes an onnx.ModelProto, and not {described(proto)}")
        data = proto.SerializeToString()
        return _validated(HeldFile(_file_name(name, data, "onnx"), data, approximate))

    @property
    def name(self) -> str:
        """What messages and reports call the model. Its extension tells the format."""
        return str(self._file)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of their rules."""
        read = self._read[0]
        if isinstance(read, Rules):
            return self._flat.names
        return (*read.input_names, *read.latch_names)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.measures.inputs

    @property
    def printed(self) -> tuple[str, ...]:
        return self.measures.printed

    @cached_property
    def measures(self) -> InfoResult:
        """What `info` gives, with the reader's notes."""
        read, notes = self._read
        if isinstance(read, Rules):
            return measure(read, notes)
        from verifier.commands.aiger import measure_circuit

        return measure_circuit(read, notes)

    @property
    def text(self) -> str:
        """The text that was read. ONNX is shown as .nn, and a circuit as ASCII AIGER."""
        if format_of(self._file).parse:
            return "\n".join(read_source(self._file).lines)
        read = self._read[0]
        return model_text(read) if isinstance(read, Rules) else aiger_bytes(read, False).decode()

    @property
    def rules(self) -> dict[str, str]:
        """Each variable's rule, as it would follow `:-`."""
        model = self._flat
        return {
            name: rule_text(model, at).removeprefix(f"{quoted(name)} :- ")
            for at, name in enumerate(model.names)
        }

    def to_sympy(self) -> dict[str, Any]:
        """Each rule of a program as a Boolean expression of sympy."""
        return building.sympy_rules(self._flat)

    @checked
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model in its own format. `translate` writes the others."""
        target, own = os.fspath(path), format_of(self._file)
        if format_of(target) is not own or (own.is_circuit and extension(target) != self._key[0]):
            message = f"the model is a {self._key[0]} file; `translate` writes other formats"
            raise InputError(message, target)
        write_all({target: self._file.data})

    def __fspath__(self) -> str:
        return self._file

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[type["Model"], tuple[HeldFile]]:
        return Model, (self._file,)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        read = self._read[0]
        counts = (
            len(read.names if isinstance(read, Rules) else self.names),
            len(self.inputs),
            len(self.printed),
        )
        return "<Model {}: {} variables, {} inputs, {} printed>".format(self.name, *counts)

    @property
    def _key(self) -> tuple[str, bytes, bool]:
        return extension(self._file), self._file.data, self._file.approximate

    @cached_property
    def _read(self) -> tuple[Rules | Sequential, list[str]]:
        notes: list[str] = []
        if is_aiger(self._file):
            return read_file(self._file, notes), notes
        return Reading().load([self._file], notes, keeps_blocks=True)[0], notes

    @cached_property
    def _flat(self) -> Rules:
        if not isinstance(read := self._read[0], Rules):
            raise InputError("a circuit has gates, and no rules", self.name)
        return flat(read)


def parse(text: str, format: str, *, name: str | None = None) -> Model:
    """Read a model from text. `format` is a file's extension, such as "bnl", "sc" or "nn"."""
    if (suffix := format.lower().removeprefix(".")) not in _TEXT_FORMATS:
        raise InputError(f"`format` is one of {', '.join(_TEXT_FORMATS)}")
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"character {error.start + 1} of the text is not Unicode") from None
    return _validated(HeldFile(_file_name(name, data, suffix), data))


def load(path: str | os.PathLike[str], *, approximate: bool = False) -> Model:
    """Read a model from a file, once. `approximate` is for ONNX, and stays with the model."""
    name = os.fspath(path)
    format_of(name)
    approximate |= isinstance(name, HeldFile) and name.approximate
    model = _validated(HeldFile(name, read_bytes(name), approximate))
    if not is_onnx(name):
        return model
    import onnx

    # Weights in files beside the model's own are taken in.
    proto = onnx.load_model_from_string(read_bytes(os.fspath(model)))
    onnx.load_external_data_for_model(proto, os.path.dirname(os.path.abspath(name)))
    return Model(HeldFile(name, proto.SerializeToString(), approximate))


def _file_name(name: str | None, data: bytes, suffix: str) -> str:
    """Without a name of its own a model goes by a digest, so that a report can tell two apart."""
    name = name or f"<{hashlib.sha256(data).hexdigest()[:6]}>"
    return name if extension(name) == f".{suffix}" else f"{name}.{suffix}"


def _validated(file: HeldFile) -> Model:
    model = Model(file)
    _ = model._read
    return model
