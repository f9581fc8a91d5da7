from crowdtool.geometry.camera import Camera
from crowdtool.geometry.grid import Grid

__all__ = ["Camera", "Grid"]
