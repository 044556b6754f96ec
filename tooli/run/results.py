"""What came of one of a spec's own tests."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TestResult:
    """One test, and why it failed or was skipped."""

    __test__ = False  # Not a pytest class, despite the name.

    name: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
