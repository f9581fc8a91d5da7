from crowdtool.structures.crowd_sample import QUANTITIES, CrowdSample, People, Prediction
from crowdtool.structures.rig_sample import GroundPeople, RigSample, views_of

Sample = CrowdSample | RigSample

__all__ = [
    "QUANTITIES",
    "CrowdSample",
    "GroundPeople",
    "People",
    "Prediction",
    "RigSample",
    "Sample",
    "views_of",
]
