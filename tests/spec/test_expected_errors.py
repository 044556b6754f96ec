import pytest

from tooli import ANY, Tooli
from tooli.errors import InputError
from tooli.sources.loading import describe


def app_showing(args, error):
    app = Tooli("calc")

    @app.command(examples=[{"args": args, "expected_error": error}])
    def double(number: int) -> int:
        return 2 * number

    return app


@pytest.mark.parametrize(
    ("args", "error"),
    [
        (["1", "--bogus"], "E1002"),
        (["1", "--bogus"], f"Unknown option {ANY}"),
        (["x"], "E1003"),
        (["x"], "2"),
        (["1"], "E1999"),
    ],
)
def test_an_example_may_show_the_refusal_that_it_names(args, error):
    assert describe(app_showing(args, error)).spec.commands[0].examples[0].expected_error == error


@pytest.mark.parametrize("error", ["E1000", "E1003", "E3001", "10", "too large"])
def test_an_expected_error_does_not_excuse_an_invented_flag(error):
    with pytest.raises(InputError, match=r"Unknown option '--bogus'.*E1002"):
        describe(app_showing(["1", "--bogus"], error))
