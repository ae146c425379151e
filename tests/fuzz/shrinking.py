"""Makes a failing case small, and writes it as a spec file."""

import json
import re
import time
from dataclasses import replace

_SECONDS = 60
# A bracket without brackets, a term of a sum, an operand, and a negation.
_CUTS = [
    (r"(?<!\w)\([^()]*\)", ["true", "false"]),
    (r"(?<=:- ).*", ["0"]),
    (r"(?<!\w)\((!*\w+)\)", [r"\1"]),
    (r" [-+] [-\w./*]+", [""]),
    (r"(?: (?:&|\||->)|,) !*\w+", [""]),
    (r"!*\w+ (?:&|\||->) ", [""]),
    ("!", [""]),
]


def shrunk(case, fails):
    deadline, before = time.monotonic() + _SECONDS, None
    while case != before:
        before = case
        smaller = (each for each in _smaller_cases(case) if time.monotonic() < deadline)
        case = next(filter(fails, smaller), case)
    return case


def _smaller_cases(case):
    for name in sorted({x for text in case.files.values() for x in re.findall(r"(\w+) :-", text)}):
        without = {x: _without(name, text) for x, text in case.files.items()}
        yield replace(case, files=without)
    for file, text in case.files.items():
        for other in (_smaller_circuits if file.endswith(".aag") else _smaller_models)(text):
            if len(other) < len(text):
                yield replace(case, files=case.files | {file: other})


def _without(name, text):
    text = re.sub(rf"(?m)^{name}(?: :-|\^0).*\n?", "", text)
    return re.sub(rf"\b{name}\b", "0", re.sub(rf", {name}\b|\b{name}, ", "", text))


def _smaller_models(text):
    for pattern, substitutes in [(r"(?m)^.*\n", [""]), *_CUTS]:
        for site in re.finditer(pattern, text):
            for substitute in substitutes:
                yield text[: site.start()] + site.expand(substitute) + text[site.end() :]


def _smaller_circuits(text):
    """Each lacks one line, and has a constant for what that line defined."""
    header, *rows = (line.split() for line in text.splitlines())
    # The header's fields, in the order of the sections: I, L, O, B, C, A.
    fields = [x for x in (2, 3, 4, 6, 7, 5) if x < len(header) for _ in range(int(header[x]))]
    for at, field in enumerate(fields):
        counts = [*header[:field], str(int(header[field]) - 1), *header[field + 1 :]]
        own = int(rows[at][0]) if field in (2, 3, 5) else -2
        for constant in (0, 1):
            value = {str(own): str(constant), str(own + 1): str(1 - constant)}
            rest = ([value.get(x, x) for x in row] for row in rows[:at] + rows[at + 1 :])
            yield "".join(" ".join(row) + "\n" for row in (counts, *rest))


def write_spec(folder, case, truth, choices, complaint):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in case.files.items():
        (folder / name).write_text(text)
    fields = {name: x for name, x in truth.items() if name != "verdict" and name[0] != "_"}
    lines = [f"# {line}".rstrip() for line in complaint.splitlines()]
    for choice in choices:
        lines += "", "[[check]]", f"run = {json.dumps(case.command_line(choice))}"
        lines += (
            f'expect = "{truth["verdict"]}"',
            f"result = {json.dumps(fields).replace(':', ' =')}",
        )
    (folder / "failure.toml").write_text("\n".join(lines) + "\n")
