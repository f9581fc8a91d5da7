"""What `/metrics` and `/healthz` serve.

Both are made from the dashboard's `status`, which is the newest reading unless that is stale, and
from `Outbox.receivers`.
"""

from collections.abc import Mapping

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from crowdtool.monitoring.history import Record
from crowdtool.monitoring.states import ALARM, OK, STARTING, ZONE_STATES

_FIGURES = {
    "people": "People in the zone",
    "people_per_m2": "Mean density",
    "people_per_m2_high": "Upper bound of the mean density",
    "kn_per_m2": "Mean load",
    "kn_per_m2_high": "Upper bound of the mean load",
    "patch_people_per_m2": "Density of the most crowded 2 x 2 m",
    "seen_share": "Share of the zone that the cameras see",
}


def metrics(status: Record, receivers: Mapping[str, Record]) -> tuple[bytes, str]:
    """Prometheus's text and its content type. A figure that is unknown is absent, never zero."""
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()

    def put(name: str, meaning: str, value: float | None, **labels: str) -> None:
        if value is None:
            return
        if name not in gauges:
            gauges[name] = Gauge(f"crowdtool_{name}", meaning, labels, registry=registry)
        (gauges[name].labels(**labels) if labels else gauges[name]).set(value)

    put("stale", "1 if there is no fresh reading", status["stale"])
    put("reading_age_seconds", "Age of the newest reading", status["age_s"])
    for name, zone in status["zones"].items():
        for column, meaning in _FIGURES.items():
            put(f"zone_{column}", meaning, zone[column], zone=name)
        put("zone_limit_in_seconds", "Time until a limit is reached", zone["limit_in_s"], zone=name)
        for state in ZONE_STATES:
            put("zone_state", "1 for its state", zone["state"] == state, zone=name, state=state)
        for kind, own in zone["limits"].items():
            share = None if own["value"] is None else own["value"] / own["limit"]
            put("zone_limit", "A limit, in its kind's unit", own["limit"], zone=name, kind=kind)
            put("zone_limit_ratio", "The estimate over that limit", share, zone=name, kind=kind)
    for name, state in status["cameras"].items():
        put("camera_up", "1 if the camera has no fault", state == OK, camera=name)
    for name, own in receivers.items():
        put("receiver_up", "0 if it is failing", own["failure"] is None, receiver=name)
        put("receiver_waiting_messages", "Not yet delivered", own["waiting"], receiver=name)
    return generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4


def health(status: Record, receivers: Mapping[str, Record]) -> tuple[int, Record]:
    """An HTTP status and its JSON. A crowd does not make the monitor unhealthy.

    Only a monitor that makes no readings is 503, since a restart mends no camera or receiver.
    """
    sights = {name: zone["sight_alarm"] for name, zone in status["zones"].items()}
    found = {
        "faulty_cameras": [n for n, own in status["cameras"].items() if own not in (OK, STARTING)],
        "unseen_zones": [name for name, sight in sights.items() if sight == ALARM],
    }
    if status["stale"]:
        word = STARTING if STARTING in sights.values() else "stale"
    elif any(found.values()) or any(own["failure"] for own in receivers.values()):
        word = "degraded"
    else:
        word = STARTING if STARTING in sights.values() else OK
    report = {"status": word, "age_s": status["age_s"], **found, "receivers": dict(receivers)}
    return 503 if status["stale"] else 200, report
