"""Reads the .nn format: a network over a floating-point system."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from bnlogic.models.activation import BUILT_IN, MAX_POWER, Activation, Piece, Polynomial, cast_into
from bnlogic.models.attention import Attention
from bnlogic.models.network import Network, Node
from bnlogic.models.neuron import Arithmetic, Neuron, SumOrder
from bnlogic.numbers.ieee import FORMATS, AnySystem, IeeeSystem, includes
from bnlogic.numbers.rounding import Rounding
from bnlogic.numbers.system import Number, System
from verifier.formats.comparisons import parse_attention
from verifier.formats.files import Source
from verifier.formats.grammar import Reader
from verifier.formats.names import suggestion
from verifier.formats.rounded import RoundedNumbers
from verifier.formats.scanner import Statement, name_of, shown, statements

T = TypeVar("T")


def read_network(source: Source) -> Network:
    return _NetworkReader(source).read()


def read_function(text: str, system: System, notes: list[str]) -> Activation:
    """A built-in name, or a definition as it would follow `activation`, rounded into a system."""
    source = Source.of_text("--function", text)
    reader, found = _NetworkReader(source), list(statements(source))
    if len(found) != 1:
        raise source.error("a function is a built-in name, or `NAME(x) = …`", 1, 1)
    statement = found[0]
    if len(statement.tokens) > 1:
        statement.at += statement.peek().lower() == "activation" and statement.peek(1) != "("
        if (exact := read_definition(statement)).is_whole:
            raise statement.error(f"quantising exists only in {', '.join(FORMATS)}", 0)
    elif (name := statement.peek().lower()) in BUILT_IN:
        exact = BUILT_IN[name]
    else:
        hint = suggestion(name, list(BUILT_IN)) or f"; the built-in ones are {', '.join(BUILT_IN)}"
        raise statement.error(f"there is no activation {shown(statement.peek())}{hint}")
    activation = exact.rounded(partial(reader.numbers.member, system, statement.line))
    reader.numbers.note(system)
    notes += source.notes
    return activation


class _WrittenNeuron(NamedTuple):
    """A neuron as written, before the system and the activations are known."""

    weights: tuple[Number, ...]
    bias: Number
    activation: str
    divisor: Number
    takes_maximum: bool


class _NetworkReader(Reader):
    keywords = (*Reader.keywords, "rounding", "sum", "activation")
    foreign = (("raw",), "belongs in a program's file (.bnl)")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.rules: list[tuple[_WrittenNeuron, list[int]]] = []
        self.first_use: dict[_WrittenNeuron, Statement] = {}
        self.activations: dict[str, Activation] = {}
        self.ieee: IeeeSystem | None = None
        self.rounding = Rounding.NEAREST
        self.order = SumOrder.PAIRWISE
        self.accumulator: IeeeSystem | None = None
        # Each written number that the system lacks: what it became, and a line that has it.
        self.numbers = RoundedNumbers(source)

    def read(self) -> Network:
        position = self.read_statements()
        if (system := self.ieee or self.system) is None:
            raise self.source.error("a network needs a line `system P Q BASE`", 1, 1)
        if self.order is SumOrder.FUSED and self.ieee is None:
            raise self.declarations["sum"].error(f"`fused` exists only in {', '.join(FORMATS)}", 1)
        if self.accumulator and not (self.ieee and includes(self.accumulator, self.ieee)):
            message = f"a sum can be in {self.accumulator} only if the system is a narrower format"
            raise self.declarations["sum"].error(message, 3)
        accumulator = None if self.accumulator == system else self.accumulator
        neurons = self._neurons(accumulator or system)
        for number, value in self.initial.items():
            self.initial[number] = self.numbers.member(
                system, self.declarations[number].line, value
            )
        self.numbers.note(system)
        return Network(
            names=self.names.in_rule_order(),
            arithmetic=Arithmetic(system, self.rounding, self.order, accumulator),
            nodes=tuple(
                Node(neurons[written], tuple([position[source] for source in sources]))
                for written, sources in self.rules
            ),
            initial=self.final_initial(position),
            printed=self.final_printed(position),
            attention=self.attention.moved(position.__getitem__),
            source=self.source.name,
            lines=list(self.names.rule_lines.values()),
            attention_at=self.attention_at,
        )

    def _neurons(self, system: AnySystem) -> dict[_WrittenNeuron, Neuron]:
        neurons: dict[_WrittenNeuron, Neuron] = {}
        in_use: dict[str, Activation] = {}
        for written, statement in self.first_use.items():
            name = written.activation
            if name not in in_use:
                exact = BUILT_IN.get(name) or self.activations.get(name)
                if exact is None and name.lower() in FORMATS:
                    exact = self._cast(FORMATS[name.lower()], statement)
                if exact is None:
                    hint = suggestion(name, [*BUILT_IN, *self.activations])
                    hint = hint or f"; the built-in ones are {', '.join(BUILT_IN)}"
                    raise statement.error(f"there is no activation {shown(name)}{hint}", 2)
                line = self.declarations.get(("activation", name), statement).line
                in_use[name] = exact.rounded(partial(self.numbers.member, system, line))
            member = partial(self.numbers.member, system, statement.line)
            weights = tuple(map(member, written.weights))
            bias, divisor = member(written.bias), member(written.divisor)
            neurons[written] = Neuron(weights, bias, in_use[name], divisor, written.takes_maximum)
            if (operation := neurons[written].ieee_operation) and not self.ieee:
                raise statement.error(f"{operation} exists only in {', '.join(FORMATS)}", 2)
            if divisor == 0:
                raise statement.error(f"the divisor is 0 in {system}", 2)
        return neurons

    def _cast(self, into: IeeeSystem, statement: Statement) -> Activation:
        if not (self.ieee and includes(self.ieee, into)):
            raise statement.error(f"`{into}(…)` needs a system that is a wider IEEE format", 2)
        return cast_into(into)

    def read_body(self, statement: Statement) -> None:
        activation = "identity"
        applied = statement.peek(1) == "(" and name_of(statement.peek()) is not None
        if applied := applied and not _is_at_maximum(statement):
            activation = statement.name()
            activation = activation.lower() if activation.lower() in BUILT_IN else activation
            statement.at += 1
        is_divided = statement.accept("(")
        bias: Number
        if takes_maximum := _is_at_maximum(statement):
            terms, bias = self._read_maximum(statement), 0
        else:
            terms, bias = _read_sum(statement, self.names.use)
        divisor = _read_divisor(statement) if is_divided else 1
        if applied:
            statement.expect(")", _sum_hint(statement))
        statement.expect_end("the activation applies last" if applied else _sum_hint(statement))
        weights = tuple([weight for weight, _ in terms])
        written = _WrittenNeuron(weights, bias, activation, divisor, takes_maximum)
        if written not in self.first_use:
            self.first_use[written] = statement.anchor()
        self.rules.append((written, [source for _, source in terms]))

    def _read_maximum(self, statement: Statement) -> list[tuple[Number, int]]:
        statement.at += 2
        sources = [self.names.use(statement)]
        while statement.accept(","):
            sources.append(self.names.use(statement))
        statement.expect(")", "a maximum is of names, as in `max(a, b, c)`")
        return [(1, source) for source in sources]

    def read_value(self, statement: Statement) -> Number:
        return statement.number()

    def read_condition(self, statement: Statement) -> Attention:
        return parse_attention(statement, self.names.use)

    def read_system(self, statement: Statement) -> None:
        if (name := statement.peek().lower()) in FORMATS:
            self.declare_once("system", "`system`", statement)
            self.ieee = FORMATS[name]
            statement.at += 1
            statement.expect_end()
        elif name_of(name):
            statement.expected(f"P Q BASE, or one of {', '.join(FORMATS)}")
        else:
            super().read_system(statement)

    def read_rounding(self, statement: Statement) -> None:
        self.declare_once("rounding", "`rounding`", statement)
        self.rounding = Rounding(statement.choice(*Rounding))
        statement.expect_end()

    def read_sum(self, statement: Statement) -> None:
        self.declare_once("sum", "`sum`", statement)
        self.order = SumOrder(statement.choice(*SumOrder))
        if statement.accept("in"):
            self.accumulator = FORMATS[statement.choice(*FORMATS)]
        statement.expect_end()

    def read_activation(self, statement: Statement) -> None:
        activation = read_definition(statement)
        what = f"the activation {shown(activation.name)}"
        self.declare_once(("activation", activation.name), what, statement)
        self.activations[activation.name] = activation


def _is_at_maximum(statement: Statement) -> bool:
    """The comma tells a maximum from an activation that a file has named `max`."""
    return statement.peek().lower() == "max" and (statement.peek(1), statement.peek(3)) == (
        "(",
        ",",
    )


def _read_divisor(statement: Statement) -> Number:
    statement.expect(")", _sum_hint(statement))
    statement.expect("/", "a sum has brackets only to be divided, as in `(a + b) / 3`")
    return statement.number()


def read_definition(statement: Statement) -> Activation:
    """Read `NAME(x) = PIECE, …, PIECE otherwise`, exactly. `round(…)` may enclose the pieces."""
    statement.commas_between_numbers = True
    name = statement.name()
    if name.lower() in BUILT_IN:
        raise statement.error(f"`{name}` is built in and cannot be redefined", statement.at - 1)
    statement.expect("(")
    parameter = statement.name()
    statement.expect(")")
    statement.expect("=")
    is_whole = statement.peek().lower() == "round" and statement.peek(1) == "("
    statement.at += 2 * is_whole

    def expect_parameter() -> None:
        if name_of(statement.peek()) != parameter:
            statement.expected(shown(parameter))
        statement.at += 1

    def power(_: Statement) -> int:
        expect_parameter()
        exponent = statement.whole("a power", least=1) if statement.accept("^") else 1
        if exponent > MAX_POWER:
            raise statement.error(f"a power is past the limit of {MAX_POWER}", statement.at - 1)
        return exponent

    pieces: list[Piece] = []
    while True:
        terms, constant = _read_sum(statement, power)
        polynomial = Polynomial(tuple(terms), constant)
        if not statement.accept("if"):
            break
        expect_parameter()
        relation = statement.choice("<", "<=", ">", ">=")
        pieces.append(Piece(polynomial, relation, statement.number()))
        statement.expect(",", "the pieces stand on one line, and the last ends in `otherwise`")
    if not statement.accept("otherwise") and (pieces or statement.peek() not in ("", ")")):
        statement.expected("`if` or `otherwise`", _sum_hint(statement))
    if is_whole:
        statement.expect(")")
    statement.expect_end("the piece with `otherwise` comes last")
    return Activation(name, (*pieces, Piece(polynomial)), is_whole=is_whole)


def _read_sum(
    statement: Statement, factor: Callable[[Statement], T]
) -> tuple[list[tuple[Number, T]], Number]:
    """The weighted terms in written order, and the bias."""
    terms: list[tuple[Number, T]] = []
    bias: Number | None = None
    sign = statement.peek()
    while True:
        statement.at += sign in ("+", "-")
        start, weight = statement.at, -1 if sign == "-" else 1
        if statement.peek() in ("(", ")", ""):
            statement.expected("a number or a name", _sum_hint(statement))
        if not statement.at_number():
            terms.append((weight, factor(statement)))
        else:
            number = weight * statement.number()
            if statement.accept("*"):
                terms.append((number, factor(statement)))
            elif bias is None:
                bias = number
            else:
                raise statement.error("a sum has one bias at most; add the numbers up", start)
        sign = statement.peek()
        if sign not in ("+", "-"):
            return terms, bias or 0


def _sum_hint(statement: Statement) -> str:
    token = statement.peek()
    if token in ("*", "/", "^") or (token and name_of(token)):
        return "a term is `NUMBER*NAME`, `NAME` or `NUMBER`"
    if token == "(":
        return "a sum has no brackets inside; give the inner part a node of its own"
    return "that belongs in a program's file (.bnl)" if token in ("&", "|") else ""
