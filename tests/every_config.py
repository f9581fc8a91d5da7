"""The packaged configs and the projects', loaded once for all the tests that sweep them."""

from pathlib import Path

import pytest

from crowdtool.engine.config import load_config
from crowdtool.engine.config_files import packaged_configs

PROJECTS = sorted((Path(__file__).parents[1] / "projects").glob("**/configs/*.py"))
CONFIGS = {Path(name).stem: load_config(name) for name in [*packaged_configs(), *PROJECTS]}


def slow_unless(names, *words):
    """Parameters of a sweep, of which `make test` takes those whose name has one of the words."""
    return [
        pytest.param(name, marks=() if any(word in name for word in words) else pytest.mark.slow)
        for name in names
    ]
