"""The words in which a reading gives the state of each zone and camera."""

OK, ALARM, UNKNOWN, NO_LIMIT = "ok", "alarm", "unknown", "no limit"
STARTING = "starting"  # of a live camera until it first connects or fails, and of its zones

DEAD, LAGGING, FROZEN, MOVED = "dead", "lagging", "frozen", "moved"
COVERED = "covered"  # its picture does not show the floor, or a part of it
