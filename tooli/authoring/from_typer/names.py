"""The names that rewritten code needs: imported or defined on demand, never clashing with the author's."""

import sys
from collections import defaultdict
from functools import cache
from importlib import resources

import libcst as cst
import libcst.matchers as m
from libcst import metadata

from tooli.authoring import syntax
from tooli.authoring.from_typer.program import Module


def stand_ins_source() -> str:
    """The module whose functions take the place of Typer's helpers in a converted program."""
    return (resources.files(__package__) / "stand_ins.py").read_text(encoding="utf-8")


class Names:
    """What one module must import or define.

    Args:
        shared_module: Where the stand-ins are imported from. Without it, those needed are copied in.
    """

    def __init__(self, module: Module, shared_module: str | None) -> None:
        self.definitions: list[cst.BaseStatement] = []
        self.uses_stand_ins = False
        self._shared_module = shared_module
        self._chosen: dict[str, str] = {}
        self._imports: dict[str, list[str]] = defaultdict(list)
        self._bindings: dict[str, set[str]] = defaultdict(set)
        for scope in filter(None, set(module.scopes.values())):
            for assignment in scope.assignments:
                origin = _origin(module, assignment)
                if origin.partition(".")[0] != "typer":  # Those imports are about to go.
                    self._bindings[assignment.name].add(origin)

    def is_bound(self, name: str) -> bool:
        """Whether the author's code gives this name a value anywhere."""
        return name in self._bindings

    def fresh(self, name: str) -> str:
        """`name`, with as many underscores in front as make it unused."""
        while self.is_bound(name):
            name = f"_{name}"
        self._bindings[name].add("")
        return name

    def use(self, qualified: str) -> str:
        """The identifier for a module or a member of one, such as `tooli.Option`."""
        if qualified not in self._chosen:
            module, _, name = qualified.rpartition(".")
            if self._bindings.get(name) == {qualified}:
                self._chosen[qualified] = name
            else:
                alias = self._chosen[qualified] = self.fresh(name)
                self._imports[module].append(name if alias == name else f"{name} as {alias}")
        return self._chosen[qualified]

    def builtin(self, name: str) -> str:
        """The identifier for a built-in, which the author may have hidden, as with a command `input`."""
        return self.use(f"builtins.{name}") if self.is_bound(name) else name

    def stand_in(self, name: str) -> str:
        """The identifier for a function or class of `stand_ins`."""
        self.uses_stand_ins = True
        if self._shared_module:
            return self.use(f"{self._shared_module}.{name}")
        if name not in self._chosen:
            self._chosen[name] = self.fresh(name)
            definitions, _ = _stand_ins()
            self.definitions += cst.Module([definitions[name]]).visit(_Renamer(self)).body
        return self._chosen[name]

    def imports(self, *, standard: bool) -> list[str]:
        """The new import statements, for the standard library or for the rest."""
        lines = []
        for module, names in sorted(self._imports.items()):
            if (not module or module.partition(".")[0] in sys.stdlib_module_names) != standard:
                continue
            if module:
                lines.append(f"from {module} import {', '.join(sorted(names))}")
            else:
                lines += (f"import {name}" for name in sorted(names))
        return lines


def _origin(module: Module, assignment: metadata.BaseAssignment) -> str:
    """What an import binds. Empty for any other binding, and for an import that may not have run."""
    if not isinstance(assignment, metadata.ImportAssignment):
        return ""
    origin = next((each.name for each in assignment.get_qualified_names_for(assignment.name)), "")
    is_top_level = module.is_top_level(assignment.node)
    return (
        origin.replace("typing_extensions.", "typing.") if is_top_level or origin.startswith("typer") else ""
    )


@cache
def _stand_ins() -> tuple[dict[str, cst.FunctionDef | cst.ClassDef], dict[str, str]]:
    """Their definitions, and their imports, by name."""
    tree = cst.parse_module(stand_ins_source())
    definitions = {
        each.name.value: each for each in tree.body if isinstance(each, cst.FunctionDef | cst.ClassDef)
    }
    imports = {}
    for line in tree.body:
        statement = line.body[0] if isinstance(line, cst.SimpleStatementLine) else None
        if isinstance(statement, cst.Import | cst.ImportFrom):
            prefix = f"{syntax.imported_module(statement)}." if isinstance(statement, cst.ImportFrom) else ""
            for alias in m.findall(statement, m.ImportAlias()):
                name = cst.ensure_type(alias, cst.ImportAlias).evaluated_name
                imports[name] = prefix + name
    return definitions, imports


class _Renamer(cst.CSTTransformer):
    """Points a copied definition at the module's identifiers for all that it uses, built-ins too."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        return False

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        return updated_node.with_changes(attr=original_node.attr)

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        definitions, imports = _stand_ins()
        name = original_node.value
        if name in definitions:
            name = self._names.stand_in(name)
        elif name in imports:
            name = self._names.use(imports[name])
        elif name in ("input", "iter", "print", "range"):
            name = self._names.builtin(name)
        return updated_node.with_changes(value=name)
