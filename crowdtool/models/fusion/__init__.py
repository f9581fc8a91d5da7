"""From the pyramid of a rig's views to features on the ground."""
