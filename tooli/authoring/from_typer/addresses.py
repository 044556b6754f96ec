"""Where the converted project finds its app and its script, each as `module:attribute`.

Each function takes the edit of the entry module.
"""

import libcst.matchers as m

from tooli.authoring import syntax
from tooli.authoring.from_typer.editing import Edit
from tooli.authoring.from_typer.survey import MAIN_GUARD

_ONE_STATEMENT = m.IndentedBlock([m.SimpleStatementLine()]) | m.SimpleStatementSuite()
_NOT_RUN = "The installed command does not run this block. Move what it prepares into a callback."


def app(entry: Edit) -> str:
    """The root app."""
    root, modules = entry.survey.root, entry.module.program.modules
    if root.rpartition(".")[0] in modules:
        return _through_entry(entry, root)
    module = modules[max((name for name in modules if root.startswith(f"{name}.")), key=len)]
    text = "The app is made inside a function or class. Keep it in the module's variable `app` instead."
    module.to_do(module.tree, text)
    return f"{module.name}:app"


def script(entry: Edit) -> str | None:
    """The function that starts the app, if there is one: it may prepare something first."""
    for statement in entry.module.tree.body:
        if m.matches(statement, MAIN_GUARD) and not m.matches(statement, m.If(body=_ONE_STATEMENT)):
            entry.module.to_do(statement, _NOT_RUN)

    starter, function = entry.survey.starter, entry.survey.starting_function
    if function is None:
        return None
    if all(param.default for param in syntax.parameters(function.params)):
        return _through_entry(entry, starter.meaning(function.name))
    starter.to_do(function, _NOT_RUN)
    return None


def _through_entry(entry: Edit, meaning: str) -> str:
    """By a name in the entry, since commands may be added by the entry or by what only it imports."""
    module = entry.module
    owner, _, name = meaning.rpartition(".")
    if owner == module.name:
        return f"{owner}:{name}"
    if imported := module.imported_as(meaning):
        return f"{module.name}:{imported}"
    if module.path in module.program.layout.imported:  # One more import could close a cycle.
        return f"{owner}:{name}"
    return f"{module.name}:{entry.names.use(meaning)}"
