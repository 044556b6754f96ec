"""Command-line options for the parameters of a spec, whose names may be anything."""

from __future__ import annotations

import re

from tooli.runtime.params import ABSENT, Param

BASE_URL = "tooli:base_url"

# A spec must not be able to take over the flags that preview a call or agree to it.
RESERVED_FLAGS = frozenset({"--json", "--help", "--schema", "--help-agent", "--yes", "--dry-run"})


def free_flag(name: str, taken: set[str]) -> str:
    """The flag for a parameter, such as `--max-depth`, or `--param-json` where that is taken. It is added."""
    flag = "--" + (re.sub(r"[\W_]+", "-", name).strip("-") or "value")
    while flag in taken or flag.startswith("--agent-"):
        flag = f"--param-{flag[2:]}"
    taken.add(flag)
    return flag


def base_url_option(*, hidden: bool = False) -> Param:
    """`--base-url`. An MCP client cannot set it, or a model could send credentials to any host."""
    help = "Send requests to this server instead."
    text = {"type": "string"}
    return Param(
        BASE_URL,
        text,
        flags=["--base-url"],
        default=ABSENT,
        help=help,
        metavar="URL",
        local_only=True,
        hidden=hidden,
    )
