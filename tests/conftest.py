import pytest
from click.testing import CliRunner

import readurn
from readurn.cli.main import main
from support import SHARED


@pytest.fixture(scope="session")
def data():
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def repeats(data):
    return readurn.load_classes(data / "mouse/repeats")


@pytest.fixture
def cli():
    """Runs a command that must succeed, and gives what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def refused():
    """Runs a command that must fail with one line of error, and gives that line."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        lines = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
        assert (result.exit_code, len(lines)) == (1, 1), result.output
        return lines[0]

    return run
