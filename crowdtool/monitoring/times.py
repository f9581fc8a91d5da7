"""Clock times as people type them, and as readings and messages give them."""

from datetime import UTC, datetime

from crowdtool.errors import InputError


def parse_time(text: str) -> float:
    """Seconds since 1970. A time without an offset is in this machine's time zone."""
    try:
        time = datetime.fromisoformat(text.strip().upper())
        if not 1970 < time.year < 3000:
            raise ValueError
        return time.timestamp()
    except ValueError:
        raise InputError(
            f"'{text[:60]}' is not a date and time. Write it as '2027-06-30 18:05', or with an "
            "offset from UTC as '2027-06-30T18:05:00+02:00'."
        ) from None


def utc(at_s: float) -> str:
    return datetime.fromtimestamp(round(at_s, 3), UTC).isoformat(timespec="milliseconds")
