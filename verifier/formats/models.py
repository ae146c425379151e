"""Chooses a reader or a writer for a model's file, by its extension or by the model's kind."""

from collections.abc import Callable
from pathlib import PurePath

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from verifier.errors import InputError
from verifier.formats import bnet, bnl, nn, nn_writer
from verifier.formats.files import Source, read_source
from verifier.formats.grammar import attention_text
from verifier.formats.sbml.qual import read_sbml

_READERS: dict[str, Callable[[Source], Model]] = {
    ".bnl": bnl.read_program,
    ".nn": nn.read_network,
    ".bnet": bnet.read_bnet,
    ".sbml": read_sbml,
    ".xml": read_sbml,
}


def extension(path: str) -> str:
    return PurePath(path).suffix.lower()


def is_onnx(path: str) -> bool:
    return extension(path) == ".onnx"


def is_aiger(path: str) -> bool:
    return extension(path) in (".aig", ".aag")


def load(path: str, notes: list[str]) -> Model:
    """Read a model's file, and add to `notes` what the user should know about the reading."""
    _reader_of(path)
    return parse(read_source(path), notes)


def _reader_of(path: str) -> Callable[[Source], Model]:
    if is_aiger(path):
        raise InputError("only `prove`, `run` and `info` read an AIGER circuit", path)
    if extension(path) not in _READERS:
        raise InputError(
            f"the file's kind is told by its extension: {', '.join(_READERS)}, .onnx, .aig, .aag",
            path,
        )
    return _READERS[extension(path)]


def parse(source: Source, notes: list[str]) -> Model:
    model = _reader_of(source.name)(source)
    notes += [note for note in dict.fromkeys(source.notes) if note not in notes]
    return model


def model_text(model: Model, comment: str = "") -> str:
    if isinstance(model, Program):
        return bnl.write_program(model, comment)
    assert isinstance(model, Network)
    return nn_writer.write_network(model, comment)


def rule_text(model: Model, variable: int) -> str:
    if isinstance(model, Program):
        return bnl.rule_text(model, variable)
    assert isinstance(model, Network)
    return nn_writer.rule_text(model, variable)


def attention_line(model: Model) -> str:
    if isinstance(model, Program):
        condition = bnl.condition_text(model)
    else:
        assert isinstance(model, Network)
        condition = nn_writer.condition_text(model)
    return f"attention {attention_text(model.attention, condition)}"
