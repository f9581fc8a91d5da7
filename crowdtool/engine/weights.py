from crowdtool.io.weights import *  # noqa: F403
