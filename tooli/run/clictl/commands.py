"""The protocol `command`: a program, started from an argument list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tooli import errors
from tooli.errors import InputError, Suggestion, ToolError
from tooli.formats.clictl import placeholders
from tooli.formats.clictl.model import Action
from tooli.formats.clictl.words import Word, split_words
from tooli.run import process
from tooli.run.clictl import assertions
from tooli.run.clictl.launching import Argument, Launch, Variable, permitted, with_variables
from tooli.run.clictl.session import Reply, Session, Values, program_data, refusal, retried
from tooli.run.http import as_text

_ERRORS_BY_EXIT_CODE = {
    kind.exit_code: kind
    for kind in (errors.InputError, errors.StateError, errors.AuthError, errors.ToolTimeoutError)
}


def call(session: Session, action: Action, values: Values) -> Reply:
    """Run the action's program, with consent."""
    launch = permitted(session, action, _arguments(session, action, values))
    if launch is None:
        return Reply(None)
    piped_name = (action.tooli or {}).get("stdin")
    stdin = session.read_stdin() if piped_name and values.get(piped_name, "-") == "-" else None
    return run_program(action, launch, stdin)


def run_program(action: Action, launch: Launch, stdin: str | None = None) -> Reply:
    """The checked output of a program. For a stream, its data is an iterator of lines."""
    if action.stream:
        silence = action.stream_timeout or None
        return Reply(
            process.stream_lines(launch.argv, env=launch.env, silence=silence, secrets=launch.secrets)
        )
    accepted = assertions.asserted_statuses(action.assertions) or [0]

    def attempt() -> Reply:
        done = process.run(launch.argv, stdin=stdin, env=launch.env, timeout=action.timeout or None)
        data = program_data(done.stdout.removesuffix("\n"))
        if done.exit_code and done.exit_code not in accepted:
            own_error = _error_in_envelope(data, done.exit_code) if action.tooli is not None else None
            raise own_error or done.failure(launch.secrets)
        return Reply(data, done.stdout, done.exit_code)

    reply = retried(action, attempt, range(1, 256))
    assertions.check(action.assertions, reply)
    return reply


def option_arguments(values: Values) -> Iterator[Argument]:
    """Values as `--name value` pairs. A list repeats its name."""
    for name, value in values.items():
        for item in _items(value):
            yield from ([f"--{name}"], [process.plain_word(item, name)])


def _items(value: object) -> list[str]:
    return [as_text(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def _arguments(session: Session, action: Action, values: Values) -> list[Argument]:
    spec = session.spec
    if action.run is None:
        start = [
            with_variables(word, spec, action)
            for word in (spec.server["command"], *spec.server.get("args", ()))
        ]
        return [*start, *_placed_by_location(action, values)]

    try:
        words = split_words(placeholders.resolved(placeholders.parse(action.run), values))
    except ValueError as error:
        raise refusal(action.name, [f"run: {error}"]) from None
    visible = {*spec.declared_variables(action), *process.BASIC_VARIABLES}
    for name in (piece.name for word in words for piece in word if not isinstance(piece, str)):
        if name.startswith("$") and name[1:] not in visible:
            raise refusal(action.name, [f"run: {name} is not declared in 'auth.env' or 'sandbox.env.allow'."])
    if not (arguments := [argument for word in words for argument in _filled(word, values)]):
        raise InputError(f"With these values, '{action.name}' names no program to run.")
    return arguments


def _filled(word: Word, values: Values) -> Iterator[Argument]:
    """The arguments that one word becomes: none if its value is absent, and one for each item of a list."""
    names = [piece.name for piece in word if not isinstance(piece, str) and not piece.name.startswith("$")]
    texts = {name: _items(values.get(name)) for name in names}
    literal = "".join(piece for piece in word if isinstance(piece, str))
    if names and not any(texts.values()) and (not literal or literal.startswith("-")):
        return
    for index in range(max([1, *map(len, texts.values())])):
        argument: list[str | Variable] = []
        for piece in word:
            if isinstance(piece, str) or piece.name.startswith("$"):
                argument.append(piece if isinstance(piece, str) else Variable(piece.name[1:]))
            elif items := texts[piece.name]:
                text = items[min(index, len(items) - 1)]
                starts_option = all(isinstance(part, str) and not part.strip("-") for part in argument)
                argument.append(process.plain_word(text, piece.name) if starts_option else text)
        yield argument


def _placed_by_location(action: Action, values: Values) -> Sequence[Argument]:
    """Without `run`, each parameter is an option, unless it says `in: arg`."""
    positional = [param.name for param in action.params if param.location == "arg"]
    switches = [[f"--{name}"] for name, value in values.items() if value is True]
    options = {
        name: value for name, value in values.items() if name not in positional and type(value) is not bool
    }
    last = [[process.plain_word(item, name)] for name in positional for item in _items(values.get(name))]
    return [*switches, *option_arguments(options), *last]


def _error_in_envelope(envelope: object, exit_code: int) -> ToolError | None:
    """The failure that an exported tooli app reported, so that it reaches the caller unchanged."""
    match envelope:
        case {"ok": False, "error": {"message": str(message), "suggestion": dict(advice)} as error}:
            otherwise = (
                errors.InternalError if error.get("category") == "internal" else errors.ToolRuntimeError
            )
            suggestion = Suggestion(advice.get("action", ""), advice.get("fix", ""), advice.get("example"))
            facts = {key: error.get(key) for key in ("code", "details", "is_retryable", "field")}
            return _ERRORS_BY_EXIT_CODE.get(exit_code, otherwise)(message, suggestion=suggestion, **facts)
    return None
