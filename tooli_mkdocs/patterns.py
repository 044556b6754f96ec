"""Lists of pages, written as in .gitignore."""

from collections.abc import Collection, Iterable, Iterator

from pathspec import GitIgnoreSpec

from tooli.errors import InputError


class Patterns:
    """The patterns of one option. They match a page's path in the docs folder."""

    def __init__(self, lines: Iterable[str], option: str) -> None:
        self._lines = list(lines)
        self._option = option
        self._spec = self._compile(self._lines)

    def matches(self, source: str) -> bool:
        """Whether the patterns take in a page."""
        return self._spec.match_file(source)

    def position(self, source: str) -> int:
        """The number of the pattern that takes in a page."""
        return self._spec.check_file(source).index or 0

    def problems(self, sources: Collection[str]) -> Iterator[str]:
        """A sentence for each pattern that matches none of the pages."""
        for line in self._lines:
            spec = self._compile([line.removeprefix("!")])
            if line.strip() and not line.startswith("#") and not any(map(spec.match_file, sources)):
                yield (
                    f"Option `{self._option}`: the pattern `{line}` matches no page. "
                    "Patterns are as in .gitignore, and start from the docs folder."
                )

    def _compile(self, lines: list[str]) -> GitIgnoreSpec:
        try:
            return GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise InputError(
                f"Option `{self._option}`: {error}.", suggestion="Write the pattern as in .gitignore."
            ) from error
