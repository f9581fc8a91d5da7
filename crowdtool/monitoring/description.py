"""A site as plain data, for pages and for the history. It holds no address and no secret."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from crowdtool import __version__
from crowdtool.monitoring.correction_file import read_correction
from crowdtool.monitoring.limits import limits_of
from crowdtool.monitoring.site import Site, SiteCamera


def source_in_words(source: Path | str | int) -> str:
    if isinstance(source, Path):
        return f"Recording {source.resolve().name}"
    if isinstance(source, int):
        return f"Live, device {source}"
    # Any other part of an address may hold a password.
    scheme, found, _ = source.partition("://")
    return f"Live {scheme.upper()} stream" if found else "Simulated"


def middle(outline: shapely.Polygon) -> list[float]:
    """A point for a label, which is well inside even a bent outline."""
    widest = shapely.get_coordinates(shapely.maximum_inscribed_circle(outline))[0]
    room = shapely.distance(outline.boundary, [outline.centroid, shapely.Point(widest)])
    central = outline.contains(outline.centroid) and room[0] > 0.7 * room[1]
    return np.round(outline.centroid.coords[0] if central else widest, 4).tolist()


def _camera(name: str, mounted: SiteCamera) -> dict[str, Any]:
    return {
        "name": name,
        "source": source_in_words(mounted.source),
        "size_px": list(mounted.camera.size[::-1]),
        "centre_m": mounted.camera.centre_m.round(2).tolist(),
        "error_m": mounted.error_m,
    }


def describe(site: Site, model: str | Path) -> dict[str, Any]:
    ground = site.ground()
    corrected = read_correction(site.correction).zones if site.correction else {}
    return {
        "name": site.name,
        "version": __version__,
        "model": Path(model).name,
        "corrections": [
            {"zone": name, "factor": own.factor, "counts": own.counts}
            for name, own in corrected.items()
        ],
        "mean_mass_kg": site.mean_mass_kg,
        "interval_s": site.interval_s,
        "origin_m": [float(at) for at in ground.origin],
        "size_m": [side * ground.cell for side in ground.size[::-1]],
        "cameras": [_camera(name, mounted) for name, mounted in site.cameras.items()],
        "zones": [
            {
                "name": name,
                "use": zone.use,
                "area_m2": zone.outline.area,
                "corners_m": zone.corners_m[:, :2].tolist(),
                "middle_m": middle(zone.outline),
                "limits": limits_of(zone),
            }
            for name, zone in site.zones.items()
        ],
    }
