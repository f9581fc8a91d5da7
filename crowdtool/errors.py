"""The exception for faults that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches
from textwrap import shorten


class InputError(ValueError):
    """Bad input. The command line prints the message alone, so it says what to do."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or lists them when none is close."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[close[0]]}'?"
    return f"Choose from: {shorten(', '.join(sorted(by_lower.values())), 300, placeholder=' ..')}."


def check_choice(setting: str, value: str, known: Iterable[str]) -> str:
    if value not in known:
        raise InputError(f"Unknown {setting} '{value}'. {did_you_mean(str(value), known)}")
    return value
