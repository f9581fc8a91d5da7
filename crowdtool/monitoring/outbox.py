"""Messages wait in the history's file until each receiver has them, so a restart loses none."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from crowdtool.errors import InputError
from crowdtool.monitoring.history import History, Record
from crowdtool.monitoring.messages import message_of
from crowdtool.monitoring.receivers import Receiver, cause_of, receiver_of
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import LEVELS

if TYPE_CHECKING:
    from crowdtool.monitoring.monitor import Reading

FIRST_PAUSE_S = 0.5


class _Courier(threading.Thread):
    """Serves one receiver, so that one which is slow holds up no other."""

    def __init__(self, name: str, receiver: Receiver, history: History, say: Callable) -> None:
        super().__init__(name=name, daemon=True)
        self.receiver, self.history, self.say = receiver, history, say
        self.woken, self.stopped = threading.Event(), threading.Event()
        self.failure: str | None = None
        self._delivered: int | None = None  # the last row, which a full disk may have left there

    def _deliver_next(self) -> bool:
        with self.history.connect() as db:
            query = "SELECT id, message FROM outbox WHERE receiver = ? ORDER BY rank, id LIMIT 1"
            if (row := db.execute(query, [self.name]).fetchone()) is None:
                return False
        if row["id"] != self._delivered:
            self.receiver.send(json.loads(row["message"]))
            self._delivered = row["id"]
        with self.history.connect() as db:
            db.execute("DELETE FROM outbox WHERE id = ?", [row["id"]])
        return True

    def run(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self.stopped.is_set():
            self.woken.clear()
            try:
                delivered = self._deliver_next()
            except Exception as error:  # whatever it is, the message waits and is tried again
                failure = str(error) if isinstance(error, InputError) else cause_of(error)
                if failure != self.failure:
                    self.say(f"Messages for {self.name!r} are waiting. {failure}")
                self.failure = failure
                # A new message is tried at once, since the receiver may be back.
                self.woken.wait(pause_s)
                pause_s = min(2 * pause_s, self.receiver.longest_pause_s)
                continue
            if self.failure:
                self.say(f"Messages reach {self.name!r} again.")
            self.failure, pause_s = None, FIRST_PAUSE_S
            if not delivered:
                self.woken.wait()


class Outbox:
    """Sends a site's messages inside a `with` block: alarms first, and otherwise in order.

    `say` is given a sentence when a receiver fails or comes back.
    """

    def __init__(self, history: History, site: Site, say: Callable[[str], Any] = print) -> None:
        self.history, self.site, self.say = history, site, say
        self._couriers = [
            _Courier(name, receiver_of(name, given), history, say)
            for name, given in site.receivers.items()
        ]

    def __enter__(self) -> Outbox:
        for courier in self._couriers:
            courier.receiver.open(watching=True)
            courier.start()
        return self

    def __exit__(self, *_: Any) -> None:
        for courier in self._couriers:
            courier.stopped.set()
            courier.woken.set()
        deadline_s = time.monotonic() + 2  # or a message on its way would be sent twice
        for courier in self._couriers:
            courier.join(max(deadline_s - time.monotonic(), 0))
            courier.receiver.close()

    def post(self, db: sqlite3.Connection, episodes: Iterable[Record], dated: bool) -> None:
        """Within the transaction that starts or ends the episodes. Call `wake` after it."""
        for episode in episodes:
            level, text = episode["level"], json.dumps(message_of(episode, self.site.name, dated))
            db.executemany(
                "INSERT INTO outbox (receiver, rank, message) VALUES (?, ?, ?)",
                [
                    (courier.name, LEVELS.index(level), text)
                    for courier in self._couriers
                    if level in courier.receiver.levels
                ],
            )

    def wake(self) -> None:
        for courier in self._couriers:
            courier.woken.set()

    def show(self, reading: Reading) -> None:
        for courier in self._couriers:
            courier.receiver.show(reading.record())

    def receivers(self) -> dict[str, Record]:
        """For each: the number of messages `waiting`, and its `failure` or None."""
        with self.history.connect() as db:
            counts = dict(db.execute("SELECT receiver, count(*) FROM outbox GROUP BY receiver"))
        return {
            courier.name: {
                "waiting": counts.get(courier.name, 0),
                "failure": courier.failure or courier.receiver.failure(),
            }
            for courier in self._couriers
        }

    def drain(self, limit_s: float) -> None:
        """Wait, for no longer than that, until each receiver has its messages or has failed."""
        deadline_s = time.monotonic() + limit_s
        while time.monotonic() < deadline_s and any(
            own["waiting"] and not own["failure"] for own in self.receivers().values()
        ):
            time.sleep(0.05)
        for name, own in self.receivers().items():
            if own["waiting"]:
                self.say(f"{own['waiting']} messages have not reached {name!r}.")
