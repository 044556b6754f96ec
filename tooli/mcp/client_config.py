"""The entry that tells an MCP client how to start or reach a server.

A client starts its servers from any folder and with its own PATH, so every path here is absolute.
"""

import os
import shutil
import sys
import sysconfig
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from tooli.errors import StateError
from tooli.mcp.endpoint import TOKEN_VARIABLE, Endpoint
from tooli.runtime.app import Tooli
from tooli.sources.describing import running_address
from tooli.spec.model import ToolSpec

_SERVE = ("mcp", "serve")
_TOOLI = (sys.executable, "-m", "tooli")


def http_entry(endpoint: Endpoint) -> dict[str, Any]:
    """For a server that is already running. The token is named, never shown."""
    entry: dict[str, Any] = {"type": endpoint.transport, "url": endpoint.url}
    if os.environ.get(TOKEN_VARIABLE) or not endpoint.is_loopback:
        entry["headers"] = {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"}
    return entry


def stdio_entry(app: Tooli, spec: ToolSpec, target: str | None) -> dict[str, Any]:
    """For a server that the client starts. Required variables are named, never shown."""
    command, *args = _serve_line(app, target)
    env = {name: f"${{{name}}}" for name in _required_variables(spec)}
    if roots := _import_roots(app):
        env["PYTHONPATH"] = os.pathsep.join(roots)
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _serve_line(app: Tooli, target: str | None) -> tuple[str, ...]:
    if app.started_by:  # It was made from a spec.
        _, run, path, *member = app.started_by
        return (*_TOOLI, run, str(Path(target or path).expanduser().absolute()), *member, *_SERVE)

    address, file = running_address(app, app.module)
    if script := _script_of(app):
        return (script, *_SERVE)
    if app.module == "__main__" and file:
        start = [str(file)] if address.file else ["-m", address.module]
        return (sys.executable, *start, *_SERVE)
    if address.attribute:
        return (*_TOOLI, *_SERVE, f"{address.file or address.module}:{address.attribute}")
    raise StateError(
        f"Cannot tell how {app.title} is started: it is no installed script, and no module has it by name.",
        suggestion="Assign the app to a name at the top of its module.",
    )


def _script_of(app: Tooli) -> str | None:
    """The installed script that starts this app."""
    package = app.module.partition(".")[0]
    for script in entry_points(group="console_scripts"):
        holds_app = getattr(sys.modules.get(script.module), script.attr, None) is app
        if holds_app or (script.name == app.title and script.module.partition(".")[0] == package):
            found = shutil.which(script.name, path=sysconfig.get_path("scripts")) or shutil.which(script.name)
            if found:
                return str(Path(found).absolute())
    return None


def _import_roots(app: Tooli) -> list[str]:
    """What this process imports from that the client's would not: PYTHONPATH, and the working folder."""
    roots = [Path(root) for root in os.environ.get("PYTHONPATH", "").split(os.pathsep) if root]
    address, _ = running_address(app, app.module)
    if not (app.started_by or address.file or _script_of(app)):
        package = address.module.partition(".")[0]
        roots += [root for root in map(Path, sys.path) if (root / package).is_dir()][:1]
    return list(dict.fromkeys(str(root.absolute()) for root in roots))


def _required_variables(spec: ToolSpec) -> list[str]:
    shared = [param for group in spec.groups for param in group.params]
    params = [*shared, *(param for command in spec.commands for param in command.params)]
    secrets = [param.envvar for param in params if param.secret and param.required and param.envvar]
    return [*secrets, *(variable.name for variable in spec.env_vars if variable.required)]
