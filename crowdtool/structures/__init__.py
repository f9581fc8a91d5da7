from crowdtool.structures.bodies import Bodies, BodyCrops
from crowdtool.structures.crowd_sample import (
    QUANTITIES,
    SIGHT_PX,
    CrowdSample,
    Obscured,
    People,
    Prediction,
)
from crowdtool.structures.rig_sample import GroundPeople, RigSample, views_of

Sample = CrowdSample | RigSample

__all__ = [
    "QUANTITIES",
    "SIGHT_PX",
    "Bodies",
    "BodyCrops",
    "CrowdSample",
    "GroundPeople",
    "Obscured",
    "People",
    "Prediction",
    "RigSample",
    "Sample",
    "views_of",
]
