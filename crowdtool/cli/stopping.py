"""SIGTERM and Ctrl-C for a monitor: they end its wait for a reading, but never cut a write."""

import os
import signal
from collections.abc import Iterator
from typing import Any


class Stopper:
    """Until `items` is first asked for an item nothing is written, so SIGTERM exits at once."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._waiting = False
        # An exception raised inside an import can be swallowed, or abort the process.
        signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

    def _receive(self, number: int, _: Any) -> None:
        self.received = self.received or number
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    def items[T](self, source: Iterator[T]) -> Iterator[T]:
        """Those of `source`, until it ends or a signal comes."""
        signal.signal(signal.SIGTERM, self._receive)
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a background job
            signal.signal(signal.SIGINT, self._receive)
        while True:
            try:
                self._waiting = True
                item = None if self.received else next(source, None)
                self._waiting = False
            except KeyboardInterrupt:
                self.received = self.received or signal.SIGINT
                return
            finally:
                self._waiting = False
            if item is None:
                return
            yield item

    def __enter__(self) -> Stopper:
        return self

    def __exit__(self, *_: Any) -> None:
        # Python takes a while to exit, and by then has put any handler back to the default.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if self.received == signal.SIGINT:
            raise KeyboardInterrupt
