"""Whether a run has met the frames that it is tested on."""

from collections.abc import Sequence
from typing import Any

RECORD_KEY = "used_frames"  # in a checkpoint's record: for each use, the frames' keys in one string
_FLAGS = {"training": "trained on test data", "validation": "chosen on test data"}
_MEANINGS = {
    "training": "the model was trained on {} of these frames",
    "validation": "the run validated on {} of these frames, and validation picks its best "
    "checkpoint and its thresholds",
}


def _used(record: dict[str, Any], use: str) -> set[str]:
    return set(record.get(RECORD_KEY, {}).get(use, "").split())


def note_use(record: dict[str, Any], use: str, keys: Sequence[str]) -> None:
    """Add a dataset's `frame_keys` to those of this "training" or "validation"."""
    joined = " ".join(sorted(_used(record, use).union(keys)))
    record[RECORD_KEY] = record.get(RECORD_KEY, {}) | {use: joined}


def count_used(record: dict[str, Any], keys: Sequence[str]) -> dict[str, int]:
    """How many of these frames served for training, and how many for validation."""
    return {use: sum(map(_used(record, use).__contains__, keys)) for use in _FLAGS}


def flags(report: dict[str, Any]) -> list[str]:
    """A few words for each reason why a report's scores are not those of unseen data."""
    return [flag for use, flag in _FLAGS.items() if report.get("used_for", {}).get(use)]


def cautions(report: dict[str, Any]) -> list[str]:
    """The same as sentences."""
    return [
        f"{_FLAGS[use].capitalize()}: {_MEANINGS[use].format(f'{count:,}')}. "
        "Expect worse scores on new data."
        for use, count in report.get("used_for", {}).items()
        if count
    ]
