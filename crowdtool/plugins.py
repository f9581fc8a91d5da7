"""Installed packages that add components and configs, and those that we cannot run beside."""

from functools import cache
from importlib.metadata import distributions, entry_points
from pathlib import Path

from crowdtool.errors import InputError

GROUP = "crowdtool.plugins"


@cache
def load_plugins() -> dict[str, Path]:
    """Imports each, which registers its components. Returns their folders, by name."""
    folders = {}
    for point in entry_points(group=GROUP):
        try:
            folders[point.name] = Path(point.load().__file__).parent
        except Exception as error:
            raise InputError(
                f"The plugin '{point.name}' ({point.value}) cannot be imported: {error}. "
                "Upgrade or uninstall it."
            ) from error
    return folders


def refuse_upstream(fork: str, *upstream: str) -> None:
    """Forks keep their upstream's import name, so pip lays one's files over the other's."""
    if found := [name for name in upstream if any(distributions(name=name))]:
        raise InputError(
            f"{found[0]} is installed, and overwrites files of its fork {fork}, which crowdtool "
            f"needs. Use a new environment, or run: pip uninstall -y {' '.join(found)} {fork} && "
            f"pip install {fork}"
        )
