import json
import os
from pathlib import Path

import pytest
import torch

# Triton reads this when a kernel is defined, so it is set before any test imports one.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

DATA = Path(os.environ.get("CROWDTOOL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _existing(path):
    if not path.exists():
        pytest.skip(f"{path} is absent; point CROWDTOOL_TEST_DATA at the test data")
    return path


@pytest.fixture(scope="session")
def real_data():
    return lambda name: _existing(DATA / name)


@pytest.fixture(scope="session")
def golden():
    return lambda name: json.loads(_existing(DATA.parent / "golden" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def body():
    from crowdtool.bodies import load_body

    return load_body()


@pytest.fixture(scope="session")
def tiny_dataset(tmp_path_factory):
    from crowdtool.simulation.generate import simulate
    from crowdtool.simulation.recipe import preset

    root = tmp_path_factory.mktemp("simulated") / "tiny données, v1"
    simulate(preset("tiny"), root)
    return root


@pytest.fixture
def cli(capsys):
    """Runs the command, and returns what it printed."""
    from crowdtool.cli import main

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def cli_error(capsys):
    """Runs a command that must fail, and returns its one-line message."""
    from crowdtool.cli import main

    def run(*args):
        capsys.readouterr()
        assert main([str(arg) for arg in args]) == 1
        printed = capsys.readouterr().err
        assert "Traceback" not in printed
        message = printed[printed.index("crowdtool: error: ") :]
        assert message.count("\n") == 1
        return message

    return run
