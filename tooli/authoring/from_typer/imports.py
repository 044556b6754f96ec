"""Brings a rewritten module's imports up to date: Typer's go, ours come, and local ones follow the move."""

import re
from collections.abc import Sequence

import libcst as cst
import libcst.matchers as m

from tooli.authoring import syntax
from tooli.authoring.from_typer.editing import Edit

_FROM_TYPER = re.compile(r"(from|import) typer\b")
_IMPORT = m.Import() | m.ImportFrom()
_IMPORT_LINE = m.SimpleStatementLine([m.AtLeastN(_IMPORT, n=1)])
_FUTURE_LINE = m.SimpleStatementLine([m.ImportFrom(module=m.Name("__future__"))])


def update(edit: Edit, tree: cst.Module, definitions: Sequence[cst.BaseStatement]) -> cst.Module:
    """The module with its new imports, and with `definitions` after them."""
    ours = edit.names.imports(standard=False)
    rewriter = _Imports(edit, ours, opening=tree.body[slice(*_opening_imports(tree))])
    tree = tree.visit(rewriter)

    body: list[cst.BaseStatement] = list(tree.body)
    start, end = _opening_imports(tree)
    if definitions and end < len(body):
        body[end] = syntax.spaced(body[end])
    body[end:end] = [*map(cst.parse_statement, rewriter.unplaced), *map(syntax.spaced, definitions)]

    if standard := [cst.parse_statement(line) for line in edit.names.imports(standard=True)]:
        first = body[start]
        if start < end and isinstance(first, cst.SimpleStatementLine):
            standard[0] = standard[0].with_changes(leading_lines=first.leading_lines)
            is_ours = syntax.code(first.body[0]) in ours
            body[start] = first.with_changes(leading_lines=[cst.EmptyLine()] if is_ours else [])
        body[start:start] = standard
    return tree.with_changes(body=body)


def _opening_imports(tree: cst.Module) -> tuple[int, int]:
    """Where the imports at the top start and end. The docstring and `__future__` come before them."""
    start = _skip(tree.body, int(tree.get_docstring() is not None), _FUTURE_LINE)
    return start, _skip(tree.body, start, _IMPORT_LINE)


def _skip(body: Sequence[cst.BaseStatement], index: int, kind: m.SimpleStatementLine) -> int:
    while index < len(body) and m.matches(body[index], kind):
        index += 1
    return index


def _parse(line: str) -> cst.BaseSmallStatement:
    return cst.ensure_type(cst.parse_statement(line), cst.SimpleStatementLine).body[0]


class _Imports(cst.CSTTransformer):
    """Rewrites each import. Ours take the place of the first of Typer's among the `opening` ones."""

    def __init__(self, edit: Edit, ours: list[str], opening: Sequence[cst.BaseStatement]) -> None:
        self.unplaced = ours
        self._edit = edit
        self._opening = opening

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.SimpleStatementLine | cst.FlattenSentinel[cst.SimpleStatementLine] | cst.RemovalSentinel:
        if not any(isinstance(each, cst.Import | cst.ImportFrom) for each in updated_node.body):
            return updated_node
        statements = [new for each in updated_node.body for new in self._statements(each)]
        if original_node in self._opening and _FROM_TYPER.match(syntax.code(updated_node.body[0])):
            statements += map(_parse, self.unplaced)
            self.unplaced = []
        if not statements:
            # A line that goes would take its comments with it.
            emptied = updated_node.with_changes(body=[cst.Pass()])
            return emptied if m.findall(emptied, m.Comment()) else cst.RemovalSentinel.REMOVE
        if len(updated_node.body) > 1:
            return updated_node.with_changes(body=statements)
        rest = [cst.SimpleStatementLine([each]) for each in statements[1:]]
        return cst.FlattenSentinel([updated_node.with_changes(body=statements[:1]), *rest])

    def _statements(self, statement: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
        if isinstance(statement, cst.ImportFrom):
            return self._import_from(statement)
        if not isinstance(statement, cst.Import):
            return [statement]
        replaced = {alias: self._import(alias) for alias in statement.names}
        if all(lines is None for lines in replaced.values()):
            return [statement]
        kept = [_alone(alias) for alias, lines in replaced.items() if lines is None]
        new = [_parse(line) for lines in replaced.values() for line in lines or ()]
        return [statement.with_changes(names=kept), *new] if kept else new

    def _import(self, alias: cst.ImportAlias) -> list[str] | None:
        """The lines that replace one module of an `import`, if it cannot stay."""
        name = alias.evaluated_name
        top = name.partition(".")[0]
        bound = alias.evaluated_alias or top
        if top == "typer":
            return None if bound in self._edit.leftovers else []
        moved = self._moved(name if alias.asname else top)
        if moved is None:
            return None
        parent, _, member = moved.rpartition(".")
        line = f"from {parent} import {member}" if parent else f"import {member}"
        loads = [f"import {self._moved(name)}"] if name != top and not alias.asname else []
        return [*loads, line if member == bound else f"{line} as {bound}"]

    def _import_from(self, statement: cst.ImportFrom) -> list[cst.BaseSmallStatement]:
        module = syntax.imported_module(statement)
        if module.partition(".")[0] == "typer" and not isinstance(statement.names, cst.ImportStar):
            leftovers = self._edit.leftovers
            kept = [
                each for each in statement.names if (each.evaluated_alias or each.evaluated_name) in leftovers
            ]
            return [statement.with_changes(names=[*map(_alone, kept)], lpar=None, rpar=None)] if kept else []
        moved = None if statement.relative else self._moved(module)
        return [statement.with_changes(module=cst.parse_expression(moved)) if moved else statement]

    def _moved(self, name: str) -> str | None:
        return self._edit.module.program.layout.moved(name, self._edit.module.path)


def _alone(alias: cst.ImportAlias) -> cst.ImportAlias:
    return alias.with_changes(comma=cst.MaybeSentinel.DEFAULT)
