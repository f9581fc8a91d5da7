"""The words in which a reading gives the state of each zone and camera."""

from collections.abc import Iterable

OK, WARNING, ALARM, UNKNOWN, NO_LIMIT = "ok", "warning", "alarm", "unknown", "no limit"
STARTING = "starting"  # of a live camera until it first connects or fails, and of its zones

DEAD, LAGGING, FROZEN, MOVED = "dead", "lagging", "frozen", "moved"
COVERED = "covered"  # its picture does not show the floor, or a part of it

FAULT = "fault"  # the level of an episode in which a camera fails or a zone is not seen
LEVELS = ALARM, WARNING, FAULT  # of episodes, the most urgent first
ZONE_STATES = OK, UNKNOWN, WARNING, ALARM


def worst(states: Iterable[str]) -> str:
    """Of the states of some limits."""
    return max(states, key=ZONE_STATES.index, default=NO_LIMIT)
