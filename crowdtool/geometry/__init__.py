from crowdtool.geometry.camera import Camera
from crowdtool.geometry.grid import Grid
from crowdtool.geometry.lenses import CityStreetLens, FisheyeLens, OpenCVLens, TsaiLens

__all__ = ["Camera", "CityStreetLens", "FisheyeLens", "Grid", "OpenCVLens", "TsaiLens"]
