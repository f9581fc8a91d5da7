"""Printing that survives odd names and a reader who has left."""

import io
import os
import re
import sys
from typing import TextIO

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    """Control characters become escapes, so that a name can neither forge a line nor hide one."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # or the next file to be opened would take its descriptor
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


def discard(stream: TextIO) -> None:
    """Drop all that is written to a broken stream, or Python would fail on it again at exit."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line for people. The work goes on if no one is there to read it."""
    stream = stream or sys.stdout
    try:
        print(one_line(text), file=stream, flush=True)
    except OSError:
        discard(stream)
