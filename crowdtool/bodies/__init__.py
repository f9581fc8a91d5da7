from crowdtool.bodies.body import Body
from crowdtool.bodies.load import load_body
from crowdtool.bodies.population import POPULATIONS, Population, Subjects
from crowdtool.bodies.shapes import fit_shapes
from crowdtool.bodies.skeleton import JOINTS, KEYPOINTS, PARTS

__all__ = [
    "JOINTS",
    "KEYPOINTS",
    "PARTS",
    "POPULATIONS",
    "Body",
    "Population",
    "Subjects",
    "fit_shapes",
    "load_body",
]
