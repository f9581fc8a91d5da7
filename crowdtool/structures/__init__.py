from crowdtool.structures.crowd_sample import QUANTITIES, CrowdSample, People, Prediction

__all__ = ["QUANTITIES", "CrowdSample", "People", "Prediction"]
