"""How validating, packaging and embedding grow with their input, in whole-process CPU time.

python -m benchmarks.publishing
"""

import resource
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import timing

TOOLI = (sys.executable, "-c", "from tooli.cli.app import app; app()")
SIZES = (20, 200)
ROUNDS = 3

APP = """\
from tooli import Tooli
from tooli.annotations import ReadOnly

app = Tooli("sums", "Add numbers.")

for step in range({size}):
    example = {{"args": ["1", "--times", str(step)], "expected_output": {{"sum": step}}}}
    group = f"Group {{step // 10}}"

    @app.command(name=f"add-{{step}}", annotations=ReadOnly, task_group=group, examples=[example])
    def add(number: int, times: int = 1) -> dict[str, int]:
        "Add a number to itself."
        return {{"sum": number * times}}
"""
CHAPTER = "## Chapter\n\n" + "Some *text*, with a [link](a.md).\n\n```sh\nls\n```\n\n" * 10
REGION = "<!-- tooli:begin command=add-{step} app.py -->\n<!-- tooli:end -->\n"


def afresh(folder: Path, size: int, *args: str) -> resource.struct_rusage:
    """Run `tooli` on an app of `size` commands and a README of as many regions, with nothing written yet."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "README.md").write_text("".join(CHAPTER + REGION.format(step=step) for step in range(size)))
    return timing.run([*TOOLI, *args], cwd=folder)


def main() -> None:
    lines = (
        "generate-skill app.py --validate",
        "generate-skill-package app.py --output out",
        "build app.py --output out",
        "embed README.md",
    )
    with tempfile.TemporaryDirectory() as root:
        print(f"{'Commands, examples and regions':50}", *(f"{size:9}" for size in SIZES))
        for line in lines:
            contestants: dict[str, Callable[[], resource.struct_rusage]] = {}
            for size in SIZES:
                folder = Path(root, str(size))
                folder.mkdir(exist_ok=True)
                (folder / "app.py").write_text(APP.format(size=size))
                contestants[str(size)] = partial(afresh, folder, size, *line.split())
            seconds = timing.medians(contestants, ROUNDS).values()
            print(f"tooli {line:44}", *(f"{each:7.2f} s" for each in seconds))


if __name__ == "__main__":
    main()
