"""The text of the JSON files that tooli writes and users keep."""

import json
from pathlib import Path
from typing import Any

from tooli.errors import InputError


def json_text(data: Any) -> str:
    """A whole file, laid out so that it reads well in a diff."""
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def parse_json(text: str, path: Path, suggestion: str) -> Any:
    """The data in the text of `path`. `suggestion` says how to get a sound file again."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}.", suggestion=suggestion) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: a value is too long or too deep.", suggestion=suggestion) from error
