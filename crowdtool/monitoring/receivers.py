"""The three ways to send a message. No error of theirs quotes an address or a secret."""

import json
import logging
import os
import re
import ssl
import sys
import threading
from collections.abc import Sequence
from http.client import responses
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import apprise
import requests
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from crowdtool.errors import InputError
from crowdtool.monitoring.alarm_settings import ReceiverFields, variable_in
from crowdtool.monitoring.history import Record
from crowdtool.monitoring.states import ALARM, FAULT, LEVELS, WARNING

TIMEOUT_S = 10.0
KEEPALIVE_S = 10  # the broker sends the last will after one and a half times this of silence


class Undelivered(Exception):
    """Its text is a sentence that is safe to show."""


def cause_of(error: BaseException | None) -> str:
    """From the types of an error and its causes, since their texts hold the address."""
    causes = {
        ssl.SSLCertVerificationError: "Its certificate is not trusted.",
        ssl.SSLError: "A secure connection failed.",
        TimeoutError: f"It did not answer within {TIMEOUT_S:g} s.",
        ConnectionRefusedError: "It refuses connections.",
    }
    while error is not None:
        if isinstance(error, Undelivered):
            return str(error)
        if cause := next((text for kind, text in causes.items() if isinstance(error, kind)), None):
            return cause
        error = error.__context__
    return "It cannot be reached."


def _split(address: str, schemes: Sequence[str]) -> SplitResult:
    try:
        parts = urlsplit(address)
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise ValueError(f"expected an address such as {schemes[-1]}://host:port/path.")


class Receiver:
    """`send` returns once the other end has the message, and raises otherwise."""

    levels: Sequence[str] = LEVELS
    longest_pause_s = 10.0  # between attempts

    def open(self, watching: bool) -> None:
        """`watching` is false for a test, which must not pass for a running monitor."""

    def send(self, message: Record) -> None:
        raise NotImplementedError

    def show(self, record: Record) -> None:
        """The newest reading. It never waits."""

    def failure(self) -> str | None:
        """What is wrong with a standing connection."""
        return None

    def close(self) -> None:
        pass


class Webhook(Receiver):
    def __init__(self, address: str, secret: str | None) -> None:
        _split(address, ("http", "https"))
        if secret and not re.fullmatch(r"[ -~]+", secret):
            raise ValueError("its secret can hold only ASCII letters, digits and signs.")
        self._address = address
        self._headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def send(self, message: Record) -> None:
        # A redirect would turn the POST into a GET, and its success would lose the message.
        with requests.post(
            self._address,
            json=message,
            headers=self._headers,
            timeout=TIMEOUT_S,
            allow_redirects=False,
            stream=True,
        ) as answer:
            if (code := answer.status_code) // 100 != 2:
                raise Undelivered(f"It answered {code} ({responses.get(code, 'unknown')}).")


class Broker(Receiver):
    """Publishes under the address's path: `status`, `episodes` and `reading`."""

    def __init__(self, address: str, secret: str | None) -> None:
        parts = _split(address, ("mqtt", "mqtts"))
        self._topic = unquote(parts.path).strip("/") or "crowdtool"
        if re.search(r"[+#?\0]", address.partition(parts.netloc)[2] + self._topic):
            raise ValueError("a topic cannot hold +, # or ?.")
        self._host = str(parts.hostname)
        self._port = parts.port or (8883 if parts.scheme == "mqtts" else 1883)
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        if secret and not parts.username:
            raise ValueError("with a secret, name the user, as in mqtt://user@host/topic.")
        if parts.username:
            client.username_pw_set(unquote(parts.username), secret or unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.reconnect_delay_set(1, 4)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_publish = self._on_publish
        self._watching, self._tried = False, threading.Event()
        self._failure = "It cannot be reached."
        self._answered = threading.Condition()
        self._answers: dict[int, Any] = {}  # to what was published, by its number
        self._sending: tuple[str, int] | None = None  # a message's id and that number

    def _on_connect(self, client: mqtt.Client, _: Any, flags: Any, reason: Any, more: Any) -> None:
        self._failure = f"It refused: {reason}." if reason.is_failure else "The connection ended."
        if self._watching and not reason.is_failure:
            client.publish(f"{self._topic}/status", "online", qos=1, retain=True)
        self._tried.set()

    def _on_connect_fail(self, *_: Any) -> None:
        self._failure = cause_of(sys.exception())
        self._tried.set()

    def _on_publish(self, client: Any, _: Any, number: int, reason: Any, more: Any) -> None:
        with self._answered:
            if self._sending and self._sending[1] == number:
                self._answers[number] = reason
                self._answered.notify()

    def open(self, watching: bool) -> None:
        self._watching = watching
        if watching:
            self._client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        self._client.connect_async(self._host, self._port, KEEPALIVE_S)
        self._client.loop_start()

    def failure(self) -> str | None:
        return self._failure if self._tried.is_set() and not self._client.is_connected() else None

    def send(self, message: Record) -> None:
        self._tried.wait(TIMEOUT_S)
        if not self._client.is_connected():
            raise Undelivered(self._failure)
        with self._answered:
            # The client itself repeats what the broker has not answered, so it is given only once.
            if self._sending is None or self._sending[0] != message["id"]:
                sent = self._client.publish(f"{self._topic}/episodes", json.dumps(message), qos=1)
                self._sending = message["id"], sent.mid
            number = self._sending[1]
            if not self._answered.wait_for(lambda: number in self._answers, TIMEOUT_S):
                raise TimeoutError
            reason, self._sending = self._answers.pop(number), None
        if reason.is_failure:
            raise Undelivered(f"It refused the message: {reason}.")

    def show(self, record: Record) -> None:
        if self._client.is_connected() and not self._client.want_write():
            self._client.publish(f"{self._topic}/reading", json.dumps(record))

    def close(self) -> None:
        goodbye = ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message")
        connected, gone = self._client.is_connected(), threading.Event()
        self._client.on_disconnect = lambda *_: gone.set()
        self._client.disconnect(goodbye if self._watching else None)
        gone.wait(1 if connected else 0)  # the client's thread would wait for a broker that hangs


class Apprise(Receiver):
    levels = ALARM, FAULT  # people soon ignore a phone that rings for every warning
    longest_pause_s = 30.0  # mail servers lock out those who try too often

    def __init__(self, address: str, secret: str | None) -> None:
        logging.getLogger("apprise").propagate = False  # its records quote addresses
        self._services = apprise.Apprise()
        # With several, one that fails would have the others get the message at every attempt.
        if not self._services.add(address) or len(self._services) != 1:
            raise ValueError("expected one address that Apprise knows, such as ntfys://topic.")

    def send(self, message: Record) -> None:
        kinds = {ALARM: "failure", FAULT: "failure", WARNING: "warning"}
        kind = kinds[message["level"]] if message["event"] == "started" else "info"
        body = message["text"].removeprefix(f"{message['title']}. ")
        if not self._services.notify(body, message["title"], kind, body_format="text"):
            raise Undelivered("It cannot be reached, or it refused the message.")


def _from_environment(text: str) -> str:
    if (name := variable_in(text)) is None:
        return text
    if not (value := os.environ.get(name, "").strip()):
        raise ValueError(f"the environment variable {name} is not set.")
    return value


def receiver_of(name: str, given: ReceiverFields) -> Receiver:
    """With its secrets from the environment. It is not yet open."""
    build = {"webhook": Webhook, "mqtt": Broker, "apprise": Apprise}[given.way]
    try:
        secret = given.secret and _from_environment(given.secret)
        receiver = build(_from_environment(getattr(given, given.way)), secret)
    except ValueError as error:
        raise InputError(f"receivers.{name}: {error}") from None
    receiver.levels = given.levels or receiver.levels
    return receiver
