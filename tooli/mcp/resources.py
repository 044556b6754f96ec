"""The manifest and the skill as resources. They are written when a client first asks, not at start-up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.extensions.skills.catalog import SkillCatalog
from mcp.server import ServerRequestContext

from tooli.errors import ToolError

if TYPE_CHECKING:
    from tooli.spec.model import ToolSpec

Describe = Callable[[], "ToolSpec"]
"""Gives the finished spec of the app that is served."""

MANIFEST = types.Resource(
    uri="skill://manifest",
    name="manifest",
    description="All that is known about the tool, as JSON.",
    mime_type="application/json",
)
DOCUMENTATION = types.Resource(
    uri="skill://documentation",
    name="documentation",
    description="The tool's SKILL.md, complete in one file.",
    mime_type="text/markdown",
)
_RESOURCES = {resource.uri: resource for resource in (MANIFEST, DOCUMENTATION)}


@dataclass(frozen=True)
class _Documents:
    texts: dict[str, str]
    skill: SkillCatalog


class Resources:
    """Answers the requests for resources, and gives the Skills extension its catalog."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._documents: _Documents | None = None
        self._lock = anyio.Lock()

    async def list(self, ctx: ServerRequestContext[Any], params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[*_RESOURCES.values()])

    async def read(
        self, ctx: ServerRequestContext[Any], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = params.uri
        if uri not in _RESOURCES:
            raise MCPError(code=types.INVALID_PARAMS, message=f"Unknown resource: {uri}", data={"uri": uri})
        text = (await self._written()).texts[uri]
        contents = types.TextResourceContents(uri=uri, mime_type=_RESOURCES[uri].mime_type, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def catalog(self, ctx: ServerRequestContext[Any]) -> SkillCatalog:
        return (await self._written()).skill

    async def _written(self) -> _Documents:
        async with self._lock:
            try:
                self._documents = self._documents or await anyio.to_thread.run_sync(self._write)
            except ToolError as error:
                raise MCPError(types.INTERNAL_ERROR, error.message, error.to_dict()) from error
            return self._documents

    def _write(self) -> _Documents:
        from tooli.publish.packages import package_of
        from tooli.render import documents
        from tooli.spec import manifest

        spec = self._describe()
        package = package_of(spec)
        return _Documents(
            texts={MANIFEST.uri: manifest.dumps(spec), DOCUMENTATION.uri: documents.skill(spec)},
            skill=SkillCatalog({f"{package.name}/{path}": data for path, data in package.files.items()}),
        )
