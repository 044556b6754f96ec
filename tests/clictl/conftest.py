import pytest

from tests.clictl.helpers import Cli, Server, write_spec


def _serve():
    with Server() as running:
        yield running
        running.shutdown()


server = pytest.fixture(_serve, name="server")
other_server = pytest.fixture(_serve, name="other_server")


@pytest.fixture
def spec(tmp_path):
    """Writes a spec, and gives its command line."""
    return lambda *args, **keys: Cli(write_spec(tmp_path, *args, **keys))


@pytest.fixture
def api(spec, server):
    """A spec of the loopback server with one action, `go`. `top` holds the spec's other keys."""

    def make(top=None, **action):
        return spec(**{"server": {"url": server.url}, "actions": [{"name": "go", **action}], **(top or {})})

    return make
