"""From a site's cameras to people and load in each of its zones."""
