"""The table of the formats that hold a model or a circuit. A file's extension chooses the row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import PurePath

from bnlogic.aig.sequential import Sequential
from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.models.sc import ScProgram
from bnlogic.models.self_feeding import SelfFeedingCircuit
from verifier.errors import InputError
from verifier.formats import bnet, bnl, nn, nn_writer, sc
from verifier.formats.aeon import read_aeon
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_program import definition_text, gates_text, read_self_feeding
from verifier.formats.blocks.reader import flat, read_bnl
from verifier.formats.booleannet import read_booleannet
from verifier.formats.files import HeldFile, Source, read_bytes, read_source
from verifier.formats.grammar import attention_text
from verifier.formats.sbml.qual import read_sbml


@dataclass(frozen=True)
class FileFormat:
    name: str
    extensions: tuple[str, ...]
    # A reader takes the path, a list to which it adds notes for the user, and `--approximate`.
    read: Callable[[str, list[str], bool], Model | Sequential]
    # A text format can also be read from a copy of its text, such as a certificate holds.
    parse: Callable[[Source], Model] | None = None
    is_circuit: bool = False


def _text_format(
    name: str, extensions: tuple[str, ...], reader: Callable[[Source], Model]
) -> FileFormat:
    return FileFormat(
        name, extensions, lambda path, notes, _: parse(read_source(path), notes, True), reader
    )


def _read_onnx(path: str, notes: list[str], approximate: bool) -> Network:
    if find_spec("onnx") is None:
        raise InputError("reading ONNX needs an extra: pip install 'bnl-verify[onnx]'", path)
    from verifier.formats.onnx.graph import read_onnx

    network = read_onnx(path, approximate, notes)
    if not network.approximated:
        return network
    operators = " and ".join(network.approximated)
    notes.append(f"{path} is read with an approximation of {operators}, and all here is about that")
    return replace(network, flags=("--approximate",))


def _read_aiger(path: str, notes: list[str], _: bool) -> Sequential:
    return read_aiger(path, read_bytes(path), notes)


ONNX = FileFormat("ONNX", (".onnx", ".onnx.gz"), _read_onnx)
FORMATS = (
    _text_format("BNL", (".bnl",), read_bnl),
    _text_format("neural network", (".nn",), nn.read_network),
    _text_format("BoolNet", (".bnet",), bnet.read_bnet),
    _text_format("SC", (".sc",), sc.read_sc),
    _text_format("SBML-qual", (".sbml", ".xml"), read_sbml),
    _text_format("AEON", (".aeon",), read_aeon),
    _text_format("BooleanNet", (".booleannet", ".txt"), read_booleannet),
    ONNX,
    FileFormat("AIGER", (".aig", ".aag"), _read_aiger, is_circuit=True),
)
_BY_EXTENSION = {suffix: each for each in FORMATS for suffix in each.extensions}


def extension(path: str) -> str:
    return ".onnx.gz" if path.lower().endswith(".onnx.gz") else PurePath(path).suffix.lower()


def format_of(path: str) -> FileFormat:
    if extension(path) not in _BY_EXTENSION:
        known = ", ".join(_BY_EXTENSION)
        raise InputError(f"the file's kind is told by its extension: {known}", path)
    return _BY_EXTENSION[extension(path)]


def is_onnx(path: str) -> bool:
    return extension(path) in ONNX.extensions


def is_aiger(path: str) -> bool:
    return extension(path) in _BY_EXTENSION and format_of(path).is_circuit


def read_file(path: str, notes: list[str], approximate: bool = False) -> Model | Sequential:
    """Read a file of any format, and add to `notes` what the user should know about the reading.
    A program keeps its blocks.
    """
    approximate = approximate or (isinstance(path, HeldFile) and path.approximate)
    return format_of(path).read(path, notes, approximate)


def load(
    path: str, notes: list[str], approximate: bool = False, keeps_blocks: bool = False
) -> Model:
    """Read a file as `read_file` does, but an AIGER file as a self-feeding circuit."""
    if format_of(path).is_circuit:
        return read_self_feeding(path, read_bytes(path), notes)
    model = read_file(path, notes, approximate)
    assert isinstance(model, Model)
    return model if keeps_blocks else flat(model)


def parse(source: Source, notes: list[str], keeps_blocks: bool = False) -> Model:
    """Read a program or a network from text. The source's name tells the format."""
    file_format = format_of(source.name)
    if file_format.parse is None:
        raise InputError(f"{file_format.name} cannot be read from a copy of its text", source.name)
    model = file_format.parse(source)
    notes += [note for note in dict.fromkeys(source.notes) if note not in notes]
    return model if keeps_blocks else flat(model)


def model_text(model: Model, comment: str = "") -> str:
    if isinstance(model, Program):
        return bnl.write_program(model, comment)
    if isinstance(model, ScProgram):
        return sc.write_sc(model, comment)
    assert isinstance(model, Network)
    return nn_writer.write_network(model, comment)


def rule_text(model: Model, variable: int) -> str:
    if isinstance(model, SelfFeedingCircuit):
        return definition_text(model, variable)
    if isinstance(model, ScProgram):
        model = model.iteration
    if isinstance(model, Program):
        return bnl.rule_text(model, variable)
    assert isinstance(model, Network)
    return nn_writer.rule_text(model, variable)


def attention_line(model: Model) -> str:
    if isinstance(model, SelfFeedingCircuit):
        condition = gates_text(model, model.selector) if model.attention.condition else None
    elif isinstance(model, ScProgram):
        condition = bnl.condition_text(model.iteration)
    elif isinstance(model, Program):
        condition = bnl.condition_text(model)
    else:
        assert isinstance(model, Network)
        condition = nn_writer.condition_text(model)
    return f"attention {attention_text(model.attention, condition)}"
