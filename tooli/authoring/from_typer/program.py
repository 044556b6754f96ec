"""The parsed modules of a program, and what each name in them refers to."""

import re
from pathlib import Path

import libcst as cst
import libcst.matchers as m
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from tooli.authoring import syntax
from tooli.authoring.from_typer.layout import Layout
from tooli.authoring.from_typer.report import Finding, Report
from tooli.errors import InputError

_MAX_REEXPORTS = 10
_OTHER_SPELLINGS = {
    "click.Context": "typer.Context",
    "typer.main.Typer": "typer.Typer",
    "typer.models.Context": "typer.Context",
    "typer.params.Argument": "typer.Argument",
    "typer.params.Option": "typer.Option",
    "typing_extensions.Annotated": "typing.Annotated",
}


class Program:
    """Every local module, by its name in the new package."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.report = Report()
        self.modules = {layout.new_module(path): Module(self, path) for path in layout.files}
        self.entry = self.modules[layout.new_module(layout.entry)]
        self._mentions: dict[re.Pattern[str], bool] = {}

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        """Whether the text of any module holds the pattern."""
        if pattern not in self._mentions:
            self._mentions[pattern] = any(pattern.search(module.text) for module in self.modules.values())
        return self._mentions[pattern]


class Module:
    """One original file. Its methods take nodes of the original tree."""

    def __init__(self, program: Program, path: Path) -> None:
        self.program = program
        self.path = path
        self.name = program.layout.new_module(path)
        self.text = program.layout.files[path].text
        self.tree = syntax.parse(program.layout.files[path])
        wrapper = cst.MetadataWrapper(self.tree, unsafe_skip_copy=True)
        try:
            self.scopes = wrapper.resolve(metadata.ScopeProvider)
        except RecursionError as error:
            raise InputError(f"{path} is nested too deeply to convert.") from error
        self._parents = wrapper.resolve(metadata.ParentNodeProvider)
        self._positions = wrapper.resolve(metadata.PositionProvider)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode) -> list[cst.CSTNode]:
        """The node and what encloses it, up to its top-level statement."""
        chain = []
        while node is not self.tree:
            chain.append(node)
            node = self._parents[node]
        return chain

    def holds(self, node: cst.CSTNode) -> bool:
        return node in self._parents

    def is_top_level(self, statement: cst.CSTNode) -> bool:
        """Whether a simple statement stands in no block."""
        return self._parents.get(self._parents[statement]) is self.tree

    def meaning(self, node: cst.CSTNode) -> str:
        """What a name or attribute stands for, such as `typer.echo`, whatever alias it goes by."""
        root = node
        while isinstance(root, cst.Attribute):
            root = root.value
        scope = self.scopes.get(node)
        if scope is None or not isinstance(root, cst.Name):
            return ""
        name = self._resolve(scope, get_full_name_for_node(node) or "", _MAX_REEXPORTS)
        return _OTHER_SPELLINGS.get(name, name)

    def meanings_in(self, node: cst.CSTNode | None) -> list[str]:
        """What each name in an annotation or other expression stands for."""
        return [self.meaning(name) for name in m.findall(node, m.Name() | m.Attribute())] if node else []

    def imported_as(self, meaning: str) -> str | None:
        """The name that a top-level import gives to something."""
        scope = self.scopes[self.tree]
        assert scope
        imports = (each for each in scope.assignments if isinstance(each, metadata.ImportAssignment))
        names = (each.name for each in imports if self.is_top_level(each.node))
        return next((name for name in names if self._resolve(scope, name, _MAX_REEXPORTS) == meaning), None)

    def _resolve(self, scope: metadata.Scope, spelling: str, hops: int) -> str:
        found = min(scope.get_qualified_names_for(spelling), key=lambda each: each.name, default=None)
        if found is None or found.source is metadata.QualifiedNameSource.BUILTIN:
            return spelling
        if found.source is metadata.QualifiedNameSource.LOCAL:
            return self._aliased(scope, spelling, hops) or f"{self.name}.{found.name}"

        name = self.program.layout.moved(found.name, self.path) or found.name
        owner, _, attribute = name.rpartition(".")
        module = self.program.modules.get(owner)
        if hops and module and (inner := module.scopes[module.tree]) and attribute in inner:
            return module._resolve(inner, attribute, hops - 1)
        return name

    def _aliased(self, scope: metadata.Scope, spelling: str, hops: int) -> str | None:
        """The name of Typer's that a variable was set to, as in `Opt = typer.Option`."""
        bindings = [each.node for each in scope[spelling] if isinstance(each, metadata.Assignment)]
        if not hops or len(bindings) != 1 or not isinstance(self.parent(bindings[0]), cst.AssignTarget):
            return None
        value = cst.ensure_type(self.parent(self.parent(bindings[0])), cst.Assign).value
        if not isinstance(value, cst.Name | cst.Attribute):
            return None
        name = self._resolve(scope, get_full_name_for_node(value) or "", hops - 1)
        return name if name.startswith("typer.") else None

    def to_do(self, node: cst.CSTNode, text: str) -> None:
        self.program.report.to_do.add(self._finding(node, text))

    def note(self, node: cst.CSTNode, text: str) -> None:
        self.program.report.notes.add(self._finding(node, text))

    def _finding(self, node: cst.CSTNode, text: str) -> Finding:
        return Finding(self.program.layout.label(self.path), self._positions[node].start.line, text)
