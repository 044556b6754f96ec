"""Exits, printing, prompting and files for the command line, on the standard library and rich."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, wraps
from getpass import getpass
from pathlib import Path
from typing import IO, Any


class Exit(SystemExit, RuntimeError):
    """Ends the program with a status. Unlike a plain `SystemExit`, `except Exception` catches it."""

    def __init__(self, code: int = 0) -> None:
        self.code = self.exit_code = code


class Abort(SystemExit, RuntimeError):
    """Ends the program as given up. Unlike a plain `SystemExit`, `except Exception` catches it."""

    code = "Aborted."


def echo(
    message: object = None,
    file: IO[Any] | None = None,
    nl: bool = True,
    err: bool = False,
    color: bool | None = None,
) -> None:
    """Print text or bytes. Colours are kept only for a terminal."""
    stream = file or (sys.stderr if err else sys.stdout)
    stream.flush()
    if isinstance(message, bytes | bytearray):
        binary: Any = getattr(stream, "buffer", stream)
        binary.write(message + b"\n" if nl else message)
    else:
        text = "" if message is None else str(message)
        if not (stream.isatty() if color is None else color):
            text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)
        stream.write(text + "\n" if nl else text)
    stream.flush()


def style(text: object, fg: Any = None, bg: Any = None, **effects: Any) -> str:
    """The text with the codes for colours and for effects such as `bold`."""
    from rich.style import Style

    def rich_color(given: Any) -> str | None:
        if isinstance(given, int):
            return f"color({given})"
        if isinstance(given, tuple):
            return "rgb({},{},{})".format(*given)
        return "default" if given == "reset" else given

    effects.pop("reset", None)
    effects["strike"] = effects.pop("strikethrough", None)
    return Style(color=rich_color(fg), bgcolor=rich_color(bg), **effects).render(str(text))


def secho(
    message: object = None,
    file: IO[Any] | None = None,
    nl: bool = True,
    err: bool = False,
    color: bool | None = None,
    **look: Any,
) -> None:
    """Print in a style."""
    is_text = not (message is None or isinstance(message, bytes | bytearray))
    echo(style(message, **look) if is_text else message, file, nl, err, color)


def read_answer(question: str, hidden: bool = False, err: bool = False) -> str:
    """One line from the person, or from what is piped in."""
    try:
        echo(question[:-1] if hidden else question, nl=False, err=err)
        return getpass(question[-1:]) if hidden else input()
    except (EOFError, KeyboardInterrupt):
        raise Abort from None


def prompt(
    text: str,
    default: Any = None,
    hide_input: bool = False,
    confirmation_prompt: bool | str = False,
    type: Callable[[str], Any] | None = None,
    value_proc: Callable[[str], Any] | None = None,
    prompt_suffix: str = ": ",
    show_default: bool = True,
    err: bool = False,
) -> Any:
    """Ask until the answer can be converted to the type, which is the default's unless it is given."""
    convert = value_proc or type or (str if default is None else default.__class__)
    question = text + (f" [{default}]" if show_default and default is not None else "") + prompt_suffix
    repeat = confirmation_prompt if isinstance(confirmation_prompt, str) else "Repeat for confirmation"
    while True:
        answer = read_answer(question, hide_input, err)
        if not answer and default is None:
            continue
        try:
            value = convert(answer or default)
        except ValueError:
            echo("Error: The value you entered was invalid.", err=err)
            continue
        if not confirmation_prompt or read_answer(repeat + prompt_suffix, hide_input, err) == answer:
            return value
        echo("Error: The two entered values do not match.", err=err)


def confirm(
    text: str,
    default: bool | None = False,
    abort: bool = False,
    prompt_suffix: str = ": ",
    show_default: bool = True,
    err: bool = False,
) -> bool:
    """Ask for a yes or a no. With `abort`, a no ends the program."""
    hint = {True: " [Y/n]", False: " [y/N]", None: " [y/n]"}[default] if show_default else ""
    meanings = {"y": True, "yes": True, "n": False, "no": False, "": default}
    while (agreed := meanings.get(read_answer(text + hint + prompt_suffix, err=err).strip().lower())) is None:
        echo("Error: invalid input", err=err)
    if abort and not agreed:
        raise Abort
    return agreed


class ProgressBar:
    """A bar on a terminal, and only its label elsewhere. Iterate over it, or call `update`."""

    def __init__(self, iterable: Any = None, length: int | None = None, label: str | None = None) -> None:
        from rich.markup import escape
        from rich.progress import Progress

        total = len(iterable) if length is None and hasattr(iterable, "__len__") else length
        self._items: Iterable[Any] = range(length or 0) if iterable is None else iterable
        self._label = label
        self._bar = Progress() if sys.stdout.isatty() else None
        self._task = self._bar.add_task(escape(label or ""), total=total) if self._bar else None

    def __enter__(self) -> "ProgressBar":
        if self._bar:
            self._bar.start()
        else:
            print(self._label or "")
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()

    def __iter__(self) -> Iterator[Any]:
        for item in self._items:
            yield item
            self.update(1)

    def update(self, steps: int) -> None:
        if self._bar and self._task is not None:
            self._bar.advance(self._task, steps)


class LazyFile:
    """A file that is opened at its first use, so that a command which stops early overwrites nothing."""

    def __init__(self, name: str, opener: Callable[[], IO[Any]]) -> None:
        self.name = name
        self._opener = opener

    @cached_property
    def _file(self) -> IO[Any]:
        return self._opener()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._file)

    def __enter__(self) -> IO[Any]:
        return self._file

    def __exit__(self, *error: object) -> None:
        self._file.close()


def file_opener(mode: str, encoding: str | None = None, errors: str | None = None) -> Callable[[str], Any]:
    """A parser that opens the named file, or takes `-` for the standard input or output."""

    def parse(name: str) -> Any:
        if name == "-":
            stream = sys.stdin if "r" in mode else sys.stdout
            return stream.buffer if "b" in mode else stream
        if "w" in mode:
            return LazyFile(name, lambda: Path(name).open(mode, -1, encoding, errors))
        try:
            return Path(name).open(mode, -1, encoding, errors)
        except OSError as error:
            raise ValueError(f"'{name}': {error.strerror}") from error

    return parse


def get_app_dir(app_name: str, roaming: bool = True, force_posix: bool = False) -> str:
    """The folder for an app's settings on this system."""
    short_name = "-".join(app_name.lower().split())
    if os.name == "nt":
        return str(Path(os.environ.get("APPDATA" if roaming else "LOCALAPPDATA") or Path.home(), app_name))
    if force_posix:
        return str(Path.home() / f".{short_name}")
    if sys.platform.startswith("darwin"):
        return str(Path.home() / "Library" / "Application Support" / app_name)
    return str(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", short_name))


def ensure_object(ctx: Any, kind: type) -> Any:
    """The context's `obj`, which is made first if it is not of this type."""
    if not isinstance(ctx.obj, kind):
        ctx.obj = kind()
    return ctx.obj


def ignoring_result(register: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Register a command so that what it returns is not printed."""

    def decorate(function: Any) -> Any:
        @wraps(function)
        def command(*args: Any, **kwargs: Any) -> None:
            function(*args, **kwargs)

        register(command)
        return function

    return decorate
