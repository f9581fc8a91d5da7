"""The page of `crowdtool setup`, on which a site file is made by pointing and clicking."""
