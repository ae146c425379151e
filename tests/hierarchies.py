"""Random programs with blocks, each with a flat copy that owes nothing to the reader, and
mutants of the translations that have blocks.
"""

import re
from itertools import count

import foreign
import generators
from bnlogic.translate.network_to_blocks import network_to_blocks
from verifier.formats.blocks.writer import write_blocks

_NAME = re.compile(r"[a-z]\w*")


def program(rng, inputs=None):
    """The text with blocks, and that of the flat copy. Only the inputs and outputs share names."""
    blocks, lines = [], []
    for number in range(rng.randint(1, 3)):
        ports = [f"i{at}" for at in range(rng.randint(0, 2))]
        body = _body(rng, ports, blocks, [f"o{at}" for at in range(rng.randint(1, 2))])
        blocks.append(body)
        header = f"block b{number}({_ports('i', ports)}) -> {_ports('o', body['outputs'])}"
        lines.append([header, *_statements(body, rng), "end"])
    top = _body(rng, [], blocks, ["y"], rng.randint(1, 2) if inputs is None else inputs)
    own = top["own"]
    closing = [f"print {', '.join(rng.choices(own, k=2))}", generators.attention(rng, own)]
    lines += [_statements(top, rng), closing]
    rng.shuffle(lines)
    rowed = re.sub(r"\b([io])(\d)\b", r"\1[\2]", "\n".join(x for each in lines for x in each))
    return rowed + "\n", "\n".join([*_flat(top, blocks), *closing, ""])


def _ports(row, names):
    return f"{row}[{len(names)}]" if names else ""


def _body(rng, ports, blocks, outputs, inputs=0):
    used = [rng.randrange(len(blocks)) for _ in range(rng.randint(1, 2) if blocks else 0)]
    unowned, serial = list(outputs), count()

    def result():
        return unowned.pop() if unowned and rng.random() < 0.5 else f"t{next(serial)}"

    results = [[result() for _ in blocks[each]["outputs"]] for each in used]
    ruled = [f"x{at}" for at in range(inputs)] + unowned + ["w"] * rng.randint(0, 1)
    own = ruled + [x for each in results for x in each]
    atoms = ports + own
    return {
        "ports": ports,
        "outputs": outputs,
        "own": own,
        "rules": {x: generators.formula(rng, atoms, 2) for x in ruled},
        "initial": {x: rng.randint(0, 1) for x in ruled[inputs:]},
        "is_top": outputs == ["y"],
        "instances": [
            (each, rng.choices([*atoms, *atoms, "true", "false"], k=len(blocks[each]["ports"])), x)
            for each, x in zip(used, results, strict=True)
        ],
    }


def _statements(body, rng):
    """In a block, an initial value of 0 may go unsaid."""
    lines = [f"{x} :- {rule}" for x, rule in body["rules"].items()]
    for x, bit in body["initial"].items():
        lines += [f"{x}^0 = {bit}"] * (bit or body["is_top"] or rng.randint(0, 1))
    for block, arguments, results in body["instances"]:
        given = f"[{', '.join(arguments)}]" if arguments else ""
        lines.append(f"[{', '.join(results)}] = b{block}({given})")
    return lines


def _flat(top, blocks):
    pending, serial = [(top, {x: x for x in top["own"]})], count()
    for body, names in pending:
        for x, rule in body["rules"].items():
            yield f"{names[x]} :- {_NAME.sub(lambda m, own=names: own.get(m[0], m[0]), rule)}"
        yield from (f"{names[x]}^0 = {bit}" for x, bit in body["initial"].items())
        for number, arguments, results in body["instances"]:
            block = blocks[number]
            inner = {x: f"n{next(serial)}" for x in block["own"]}
            outer = (names.get(x, x) for x in arguments + results)
            pending.append(
                (block, inner | dict(zip(block["ports"] + block["outputs"], outer, strict=True)))
            )


def network(rng, systems=((1, 1, 2), (2, 1, 2))):
    """One whose program is quick to run on every input."""
    if rng.random() < 0.4:
        return foreign.small_network(
            rng, [("{} {} {}".format(*x), 1 + (x[0] < 2)) for x in systems]
        )
    text = generators.network(rng, rng.choice(systems), 1)
    return re.sub(r"sigmoid|tanh|bump(?=\([^x])", "relu", text)


def translation(network):
    return write_blocks(network, network_to_blocks(network), "")


def mutant(text, rng):
    """One change to a weight, an operand, a block that is used, a register, the clock or a gate."""
    top = text[: text.index("\nblock ")] if "\nblock " in text else text
    rows = re.findall(r"(?m)^(\w+)(?:\[number\] :-| = (?!compare))", top)
    period = len(re.findall(r"clock\[\d+\]", top)) and int(re.search(r"1\.\.(\d+)", top)[1]) + 1
    width = 2 + (p := [int(x) for x in re.search(r"system (.*)", text)[1].split()])[2] * (
        p[0] + p[1]
    )

    def spliced(found):
        at = rng.randrange(1, width - 1)
        return f"[{found[0]}[0..{at - 1}], {rng.choice(rows)}[{at}..{width - 1}]]"

    def shorter(_):
        last = max(1, period - 1 - rng.choice([1, 2, 3, 5, 8, period // 2]))
        changed = top.replace(f"[{period - 1}]", f"[{last}]").replace(
            f"..{period - 1}", f"..{last}"
        )
        return re.sub(rf"every {period}\b", f"every {last + 1}", changed)

    number, operand = r"-?[0-9][0-9./]*", r"(?:(?<=\()|(?<=, ))[a-z]\w*(?=[,)])"
    edits = [
        (top, rf"(?<=[( ]){number}(?=[,)])", lambda _: rng.choice(generators.WEIGHTS)),
        (top, rf"(?m)(?<=\w\^0 = ){number}$", lambda _: rng.choice(generators.WEIGHTS)),
        (top, operand, lambda _: rng.choice(rows)),
        (top, operand, spliced),
        (top, r"(?<=\()([^,()]+), ([^,()]+)(?=\))", lambda found: f"{found[2]}, {found[1]}"),
        (top, r"(?<== )(add|mul)", lambda found: "mul" if found[0] == "add" else "add"),
        (top, r"(?<=\] & )\w+", lambda _: rng.choice(rows)),
        (top, r"(?<=clock\[)\d+(?=\] &)", lambda _: str(rng.randrange(period))),
        (top, r"(?m)(?<=^print )\w+", lambda _: rng.choice(rows)),
        (
            top,
            r"(?<=from )\d+|(?<=rounds )\d+",
            lambda x: str(max(0, int(x[0]) - rng.randint(1, 3))),
        ),
        (top, r"(?s)\A.*clock.*", shorter),
        *[(text, r"(?m)[&|](?=.*\n(  |end))", lambda found: "&" if found[0] == "|" else "|")] * 3,
        (text, r"(?m)!(?=.*\n(  |end))", lambda _: ""),
    ]
    sites = [(list(re.finditer(x, within)), change) for within, x, change in edits]
    found, change = rng.choice([each for each in sites if each[0]])
    site = rng.choice(found)
    return text[: site.start()] + change(site) + text[site.end() :]
