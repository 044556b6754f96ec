"""Writes a tool as a clictl spec, as aitool.json files or as a manifest."""

import os
from pathlib import Path

from tooli.errors import InputError, StateError
from tooli.files import read_bytes, write_atomically
from tooli.formats.aitool import indexing, registry, writing
from tooli.formats.aitool.writing import Export
from tooli.runtime.route import commands
from tooli.runtime.schemas import input_schema
from tooli.sources.address import address_of, data_path
from tooli.sources.loading import import_app, load_one
from tooli.sources.tool import Target, Tool
from tooli.spec import manifest

_OUR_MARK = b"tooli export"


def export(target: Target, format: str, folder: Path) -> Export:
    """Write the files. An earlier export is replaced, and any other file in the way is an error."""
    tool = load_one(target)
    if format == "manifest":
        result = Export({"manifest.json": manifest.dumps(tool.spec)})
    elif tool.launcher is None or tool.spec.conventions is None:
        raise InputError(
            f"Only a tooli app or a spec can be exported as {format}, and {target.reference} is neither.",
            suggestion="Use --format manifest.",
        )
    else:
        result = _as_aitool(tool, target, folder) if format == "aitool" else _as_clictl(tool, target, folder)

    if taken := [name for name in result.files if not _may_replace(folder / name)]:
        raise StateError(
            f"Not overwriting what tooli did not export, in {folder}: {', '.join(taken)}.",
            code="E3010",
            suggestion="Move those files, or export to another folder.",
        )
    if format == "aitool" and folder.is_dir():
        registry.of_folder(folder)  # A broken one stops the export before anything is written.
    for name, text in result.files.items():
        write_atomically(folder / name, text)
    if format == "aitool":
        result.files[registry.FILE_NAME] = indexing.update(folder).text or ""
    return result


def _may_replace(file: Path) -> bool:
    return not file.exists() or manifest.is_manifest(file) or _OUR_MARK in read_bytes(file)


def _as_aitool(tool: Tool, target: Target, folder: Path) -> Export:
    def from_folder(path: Path | str) -> str:
        return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()

    reference, root = target.reference, "."
    if path := data_path(target):
        reference = f"./{from_folder(path)}"
    elif (address := address_of(target)).file:
        reference = ":".join(filter(None, [f"./{from_folder(address.file)}", address.attribute]))
    elif tool.app_file and not {"site-packages", "dist-packages"} & set(tool.app_file.parts):
        depth = address.module.count(".") + (tool.app_file.stem == "__init__")
        root = "." if address.is_bare_word else from_folder(tool.app_file.parents[depth])

    inputs = {route.name: input_schema(route) for route in commands(import_app(target))}
    return writing.export(tool.spec, inputs, reference, root)


def _as_clictl(tool: Tool, target: Target, folder: Path) -> Export:
    from tooli.formats.clictl.export import export as export_clictl

    assert tool.launcher
    return Export(*export_clictl(tool.spec, tool.launcher.argv, tool.launcher.env))
