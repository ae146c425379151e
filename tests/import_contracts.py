"""A contract for import-linter, which has no allow-list of its own. pyproject.toml uses it."""

import sys
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output
from importlinter.application import contract_utils


class AllowList(Contract):
    """All that a package imports, directly or not, is in the standard library or on a list.

    The list is the names in backquotes in the last column of a table in the docs, so that the two
    cannot disagree. A package stands for all its modules. A name that is not imported is a fault.
    """

    source_package = fields.StringField()
    document = fields.StringField()
    heading = fields.StringField()
    ignore_imports = fields.SetField(subfield=fields.ImportExpressionField(), required=False)

    def check(self, graph, verbose):
        contract_utils.remove_ignored_imports(
            graph, self.ignore_imports, contract_utils.AlertLevel.ERROR
        )
        allowed = self._listed()
        reached = graph.find_upstream_modules(self.source_package, as_package=True)
        reached = {self.source_package} | (reached - sys.stdlib_module_names)
        faults = [
            f"{module} is not listed, and is imported by {self._importers(graph, module, reached)}"
            for module in sorted(reached)
            if not any(_is_within(module, name) for name in allowed)
        ]
        faults += [
            f"{name} is listed, and is not imported"
            for name in allowed
            if not any(_is_within(module, name) for module in reached)
        ]
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def _listed(self):
        text = Path(self.document).read_text(encoding="utf-8")
        section = text.split(f"## {self.heading}\n")[1].split("\n## ")[0]
        cells = [line.split("|")[-2] for line in section.splitlines() if line.startswith("|")]
        return [name for cell in cells for name in cell.split("`")[1::2]]

    def _importers(self, graph, module, reached):
        importers = graph.find_modules_that_directly_import(module)
        inside = (x for x in importers if x in reached or _is_within(x, self.source_package))
        return ", ".join(sorted(inside))

    def render_broken_contract(self, check):
        output.print_error(f'The list is in {self.document}, under "{self.heading}".')
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)


def _is_within(module, name):
    return f"{module}.".startswith(f"{name}.")
