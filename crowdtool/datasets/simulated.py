"""What readers do about folders that the simulator writes."""

from pathlib import Path
from typing import Any

from crowdtool.errors import InputError
from crowdtool.simulation.layout import read_manifest

_PREFIX = "simulate:"


def resolve(data_root: str | Path) -> str | Path:
    """A folder as it is; for "simulate:PRESET", that preset's folder, rendered on first use."""
    if not str(data_root).startswith(_PREFIX):
        return data_root
    from crowdtool.simulation.generate import cached_dataset  # loads the renderer

    return cached_dataset(str(data_root).removeprefix(_PREFIX))


def provenance(root: Path) -> dict[str, Any]:
    """What reports must say about a simulated folder. An unfinished one is refused."""
    manifest = read_manifest(root)
    if manifest is None:
        return {}
    if not manifest["complete"]:
        raise InputError(
            f"{root}: this simulation was not finished. "
            "Run the same `crowdtool simulate` command again to complete it."
        )
    return simulated_by(manifest["seed"])


def simulated_by(seed: int) -> dict[str, Any]:
    return {"dataset": f"crowdtool simulation, seed {seed}", "simulated": True}
