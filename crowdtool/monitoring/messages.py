"""What is sent when an episode starts or ends: fields for programs, and sentences for people."""

import time
import uuid
from datetime import UTC, datetime, timedelta

from crowdtool.monitoring.episodes import REMOVED
from crowdtool.monitoring.history import Record
from crowdtool.monitoring.kinds import CAMERA, KINDS
from crowdtool.monitoring.states import ALARM
from crowdtool.monitoring.times import utc


def _when(at_s: float, dated: bool) -> str:
    if not dated:
        return f"{timedelta(seconds=round(at_s))} into the recording"
    return datetime.fromtimestamp(at_s, UTC).astimezone().strftime("%H:%M:%S %Z on %Y-%m-%d")


def _started(episode: Record) -> str:
    name, kind = episode["name"], KINDS.get(episode["kind"])
    if episode["kind"] == CAMERA:
        return f"Camera {name} is {episode['cause'].removesuffix('.')}."
    if kind is None:
        return f"{name} cannot be seen, so its limits are not being watched."
    verb = "has probably reached" if episode["level"] == ALARM else "may have reached"
    now = "Only a part of the zone is seen."
    if episode["peak"] is not None:
        now = f"The estimate is {episode['peak']:.2f}."
    return f"The {kind.label} of {name} {verb} its limit of {episode['limit']:g} {kind.unit}. {now}"


def _ended(episode: Record) -> str:
    name, kind = episode["name"], KINDS.get(episode["kind"])
    lasted = timedelta(seconds=round(max(episode["end_s"] - episode["start_s"], 0)))
    text = f"It lasted {lasted}."
    if kind and episode["peak"] is not None:
        text += (
            f" The {kind.label} of {name} peaked at {episode['peak']:.2f} {kind.unit}, against a "
            f"limit of {episode['limit']:g}."
        )
    if (cause := episode["cause"]) and cause != REMOVED:
        cause = f"The camera was {cause.removesuffix('.')}."
    return f"{text} {cause}" if cause else text


def _message(site: str, event: str, title: str, body: str, **fields: object) -> Record:
    title = " ".join(f"{title} ({site})".split())  # it becomes a mail's header
    text = f"{title}. {body}"
    return dict(id=uuid.uuid4().hex, event=event, site=site, title=title, text=text, **fields)


def message_of(episode: Record, site: str, dated: bool = True) -> Record:
    """Of its start if it goes on, and otherwise of its end."""
    level, kind, name = episode["level"], episode["kind"], episode["name"]
    subject = (
        f"camera {name}"
        if kind == CAMERA
        else f"{name}, {KINDS[kind].label if kind in KINDS else 'not seen'}"
    )
    if episode["end_s"] is None:
        event, title = "started", f"{level.upper()}: {subject}"
        body = f"{_started(episode)} It began at {_when(episode['start_s'], dated)}."
    else:
        event, title = "ended", f"{level.capitalize()} ended: {subject}"
        body = f"It ended at {_when(episode['end_s'], dated)}. {_ended(episode)}"
    return _message(
        site,
        event,
        title,
        body,
        episode=episode["id"],
        level=level,
        kind=kind,
        zone=None if kind == CAMERA else name,
        camera=name if kind == CAMERA else None,
        start=utc(episode["start_s"]),
        end=None if episode["end_s"] is None else utc(episode["end_s"]),
        unit=KINDS[kind].unit if kind in KINDS else None,
        **{key: episode[key] for key in ("peak", "limit", "cause", "acknowledged_by")},
    )


def trial_message(site: str) -> Record:
    """It has an episode's fields, all empty, so that a program can be tried with it."""
    fields = "episode level kind zone camera start end unit peak limit cause acknowledged_by"
    body = f"Nothing is wrong. This was sent at {_when(time.time(), True)}."
    return _message(site, "test", "Test message", body, **dict.fromkeys(fields.split()))
