"""Makes a project from a Typer program: converted modules, first documents, and MIGRATION.md."""

import ast
from pathlib import Path

import libcst as cst
import libcst.matchers as m

from tooli.authoring import scaffold, syntax
from tooli.authoring.from_typer.editing import Edit
from tooli.authoring.from_typer.layout import Layout
from tooli.authoring.from_typer.names import Names, stand_ins_source
from tooli.authoring.from_typer.program import Program
from tooli.authoring.from_typer.report import Finding, Report
from tooli.authoring.from_typer.rewriting import Rewriter
from tooli.authoring.from_typer.survey import MAIN_GUARD, Survey
from tooli.authoring.project import NewProject
from tooli.errors import ToolError
from tooli.files import write_atomically
from tooli.spec.text import first_sentence

_STAND_INS_MODULE = "cli_helpers"
_ONE_STATEMENT = m.IndentedBlock([m.SimpleStatementLine()]) | m.SimpleStatementSuite()


def migrate(entry: Path, project: NewProject, *, minimal: bool) -> list[str]:
    """Write the project, and give what needs a person. Nothing is written unless every module converts."""
    code, report = convert(entry, project)
    scaffold.write_project(project, code, minimal=minimal)
    try:
        scaffold.write_documents(project, code.app)
    except ToolError as error:
        text = f"There is no SKILL.md yet, because the converted app does not load: {error.message}"
        report.to_do.add(Finding(next(iter(report.files)), 1, text))
    write_atomically(project.folder / "MIGRATION.md", report.markdown())
    return [str(finding) for finding in sorted(report.to_do)]


def convert(entry: Path, project: NewProject) -> tuple[scaffold.Code, Report]:
    """The converted program. No part of it is run."""
    layout = Layout(entry, project.package)
    program = Program(layout)
    survey = Survey(program)
    shared = _stand_ins_module(program)

    files: dict[str, bytes] = {}
    root, needs_typer = survey.root, False
    for module in program.modules.values():
        edit = Edit(module, survey, project, Names(module, shared))
        rewriter = Rewriter(edit)
        path = program.report.files[layout.label(module.path)] = layout.new_path(module.path)
        files[path] = layout.files[module.path].encode(module.tree.visit(rewriter).code)
        if shared and edit.names.uses_stand_ins:
            files[f"{shared.replace('.', '/')}.py"] = stand_ins_source().encode()
        root = f"{module.name}.{rewriter.lone_app}" if rewriter.lone_app else root
        needs_typer |= bool(edit.leftovers)

    app = _address(program, root)
    docstring = ast.get_docstring(layout.files[layout.entry].tree) or ""
    code = scaffold.Code(
        files=files,
        app=app,
        script=_script(program, survey) or app,
        description=project.description or first_sentence(docstring) or f"The {project.program} command.",
        dependencies=_dependencies(program, needs_typer),
    )
    return code, program.report


def _stand_ins_module(program: Program) -> str | None:
    """A program of one file stays whole by itself. Several files share one copy of the stand-ins."""
    if sum(bool(module.text.strip()) for module in program.modules.values()) == 1:
        return None
    name = f"{program.layout.package}.{_STAND_INS_MODULE}"
    while name in program.modules:
        name += "_"
    return name


def _address(program: Program, root: str) -> str:
    """The root app as `module:attribute`."""
    module = max((name for name in program.modules if root.startswith(f"{name}.")), key=len)
    variable = root.removeprefix(f"{module}.")
    if not variable.isidentifier():
        text = "The app is made inside a function or class. Keep it in the module's variable `app` instead."
        program.modules[module].to_do(program.modules[module].tree, text)
    return f"{module}:{variable if variable.isidentifier() else 'app'}"


def _script(program: Program, survey: Survey) -> str | None:
    """The function that starts the app, if there is one: it may prepare something first."""
    advice = "The installed command does not run this block. Move what it prepares into a callback."
    for statement in program.entry.tree.body:
        if m.matches(statement, MAIN_GUARD) and not m.matches(statement, m.If(body=_ONE_STATEMENT)):
            program.entry.to_do(statement, advice)
    if not survey.starts:
        return None
    outermost = survey.starter.ancestors(survey.starts[0])[-1]
    if not isinstance(outermost, cst.FunctionDef):
        return None
    if all(param.default for param in syntax.parameters(outermost.params)):
        return f"{survey.starter.name}:{outermost.name.value}"
    survey.starter.to_do(outermost, advice)
    return None


def _dependencies(program: Program, needs_typer: bool) -> tuple[str, ...]:
    """The distributions behind the imports. One that is not installed is reported, never guessed."""
    layout, found = program.layout, set()
    for module, (path, line) in layout.outside.items():
        if module == "typer":
            found |= {"typer"} if needs_typer else set()
        elif len(providers := set(layout.distributions.get(module, ()))) == 1:
            found |= providers
        else:
            text = f"Add the package that provides `{module}` to the dependencies in pyproject.toml."
            program.report.to_do.add(Finding(layout.label(path), line, text))
    return tuple(sorted(found - {"tooli-kit"}))
