"""Messages and metrics, against servers on loopback: Mosquitto, Prometheus and a webhook."""

import csv
import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from footage import free_port
from paho.mqtt import client as mqtt
from paho.mqtt.subscribe import simple
from PIL import Image
from shifts import GATE, MIDNIGHT_S, Shift, eventually

from crowdtool.cli import main
from crowdtool.errors import InputError
from crowdtool.monitoring import outbox as outbox_module
from crowdtool.monitoring.alarm_settings import ReceiverFields
from crowdtool.monitoring.description import describe
from crowdtool.monitoring.history import History
from crowdtool.monitoring.metrics import health
from crowdtool.monitoring.outbox import Outbox
from crowdtool.monitoring.receivers import receiver_of
from crowdtool.monitoring.recorder import Recorder
from crowdtool.web.board import Board
from crowdtool.web.dashboard import dashboard_routes
from crowdtool.web.server import Server

SECRET = "hunter2-hunter2-hunter2"
NAME = 'Porte "é"\\\n<b>#1</b>'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SECRET", SECRET)
    monkeypatch.setattr(outbox_module, "FIRST_PAUSE_S", 0.02)


class Hook(BaseHTTPRequestHandler):
    """Keeps what it accepts. It answers with the server's `status`, once that is `ready`."""

    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.set()
        self.server.ready.wait()
        if (status := self.server.status) == 200:
            self.server.got.append(body | {"authorization": self.headers["Authorization"]})
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@contextmanager
def webhook(port=0, status=200):
    with ThreadingHTTPServer(("127.0.0.1", port), Hook) as server:
        server.got, server.status = [], status
        server.asked, server.ready = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        server.ready.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ready.set()
            server.shutdown()


@contextmanager
def monitoring(start_s=MIDNIGHT_S, zone="gate", **receivers):
    fields = {name: ReceiverFields(**given) for name, given in receivers.items()}
    shift = Shift(start_s, receivers=fields, zones={zone: GATE})
    history, shift.said = History(Path("history.sqlite").absolute()), []
    shift.outbox = Outbox(history, shift.site, shift.said.append)
    with Recorder(history, shift.site, None, shift.outbox) as recorder, shift.outbox:
        yield shift, recorder


def gist(messages):
    return [(message["level"], message["event"]) for message in messages]


def test_a_receiver_that_hangs_holds_up_no_reading_and_no_other_receiver():
    with webhook() as slow, webhook() as prompt:
        slow.ready.clear()
        desk = dict(webhook=prompt.url, secret="$SECRET", levels=["alarm"])
        with monitoring(slow=dict(webhook=slow.url), desk=desk) as (shift, recorder):
            shift.stay(recorder, 4.5, 3)
            assert slow.asked.wait(60)
            shift.stay(recorder, 1, 6)
            eventually(lambda: len(prompt.got) == 2)
            assert not slow.got and shift.outbox.receivers()["slow"]["waiting"] == 4
            slow.ready.set()
            eventually(lambda: len({message["id"] for message in slow.got}) == 4)
    started, ended = prompt.got
    expected = dict(site="Pont Neuf", zone="gate", kind="density", peak=4.5, limit=4, end=None)
    assert expected.items() <= started.items() and started["authorization"] == f"Bearer {SECRET}"
    assert "gate has probably reached its limit of 4 people per m²" in started["text"]
    assert ended["episode"] == started["episode"] and ended["event"] == "ended"
    assert (ended["start"][11:19], ended["end"][11:19]) == ("00:00:02", "00:00:08")


def test_messages_outlast_a_receiver_that_is_down_and_a_restart(monkeypatch):
    monkeypatch.setenv("HOOK", f"http://127.0.0.1:{(port := free_port())}/{SECRET}")
    with monitoring(desk=dict(webhook="$HOOK")) as (shift, recorder):
        shift.stay(recorder, None, 3, camera="dead")
        shift.stay(recorder, 5, 3)
        eventually(lambda: shift.said)
        assert shift.said == ["Messages for 'desk' are waiting. It refuses connections."]
    with (
        webhook(port, status=302) as desk,
        monitoring(MIDNIGHT_S + 60, desk=dict(webhook="$HOOK")) as (shift, _),
    ):
        eventually(lambda: "302" in str(shift.outbox.receivers()))
        desk.status = 200
        eventually(lambda: shift.outbox.receivers() == {"desk": {"waiting": 0, "failure": None}})
    assert gist(desk.got) == [(own, "started") for own in ("alarm", "warning", "fault", "fault")]
    assert SECRET.encode() not in Path("history.sqlite").read_bytes()


def test_apprise_sends_alarms_and_faults_but_no_warnings(monkeypatch):
    with webhook() as phone:
        monkeypatch.setenv("PHONE", phone.url.replace("http", "json"))
        with monitoring(zone=NAME, phone=dict(apprise="$PHONE")) as (shift, recorder):
            shift.stay(recorder, 5, 3)
            shift.stay(recorder, None, 3)
            eventually(lambda: len(phone.got) == 2)
    assert [message["title"] for message in phone.got] == [
        'ALARM: Porte "é"\\ <b>#1</b>, density (Pont Neuf)',
        'FAULT: Porte "é"\\ <b>#1</b>, not seen (Pont Neuf)',
    ]


@pytest.mark.parametrize(
    "way, address, cause",
    [
        ("webhook", "", "ADDRESS is not set"),
        ("webhook", f"127.0.0.1/{SECRET}", "expected an address"),
        ("mqtt", f"mqtt://me:{SECRET}/x@127.0.0.1", "expected an address"),
        ("mqtt", f"mqtt://me:{SECRET}@127.0.0.1/a/#", "topic"),
        ("apprise", f"nothing://{SECRET}", "Apprise knows"),
        ("apprise", f"json://127.0.0.1/{SECRET} json://127.0.0.1/b", "one address"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(monkeypatch, capfd, way, address, cause):
    monkeypatch.setenv("ADDRESS", address)
    with pytest.raises(InputError, match=f"receivers.desk: .*{cause}") as error:
        receiver_of("desk", ReceiverFields(**{way: "$ADDRESS"}))
    assert SECRET not in f"{error.value}{capfd.readouterr()}"


def write_site(**receivers):
    lens = dict(width=64, height=48, fx=50, fy=50, cx=32, cy=24, rvec=[2, 0, 0], tvec=[-1, 1, 6])
    zone = dict(corners_m=[[0, 0], [2, 0], [2, 2]], use="queue", max_people_per_m2=4)
    cameras = {"east": dict(source="film", fps=1, calibration=lens)}
    site = dict(cameras=cameras, zones={"gate": zone}, receivers=receivers)
    Path("site.yaml").write_text(json.dumps(site))


def test_a_recording_sends_messages_only_if_asked_and_takes_its_start_time():
    Path("film").mkdir()
    for frame in range(10, 14):
        Image.new("RGB", (64, 48), (frame, 0, 0)).save(f"film/{frame}.png")
    command = ["monitor", "site.yaml", "--out", "out", "--start", "2027-01-16 01:00+01:00"]
    with webhook() as desk:
        write_site(desk={"webhook": desk.url})
        assert main(command) == 0 and not desk.asked.is_set()
        assert main([*command, "--notify"]) == 0
    [message] = desk.got  # the camera has too few pixels to see the zone
    assert (message["kind"], message["start"]) == ("sight", "2027-01-16T00:00:02.000+00:00")
    with open("out/readings.csv") as log:
        assert next(csv.DictReader(log))["time"] == "2027-01-16T00:00:00.000+00:00"


@contextmanager
def serving(port, program, *options):
    if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
        pytest.skip(f"{program} is not installed")

    def listens():
        assert process.poll() is None, Path(f"{program}.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with open(f"{program}.log", "w") as log:
        process = subprocess.Popen([path, *options], stdout=log, stderr=log)
    try:
        eventually(listens)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def broker(port):
    """Its user may publish only under site/. What a subscriber is owed outlasts a restart."""
    Path("rights").write_text("user desk\ntopic readwrite site/#\n")
    Path("passwords").write_text(f"desk:{SECRET}\n")
    Path("broker.conf").write_text(
        f"listener {port} 127.0.0.1\nuser root\npassword_file passwords\nacl_file rights\n"
        "persistence true\n"
    )
    if shutil.which("mosquitto_passwd"):
        subprocess.run(["mosquitto_passwd", "-U", "passwords"], check=True, capture_output=True)
    with serving(port, "mosquitto", "-c", "broker.conf"):
        yield


@contextmanager
def subscribed(port):
    """The texts that arrive, by their topic under site/."""
    got, ready = {"status": [], "episodes": [], "reading": []}, threading.Event()
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "desk", clean_session=False)
    client.username_pw_set("desk", SECRET)
    client.reconnect_delay_set(1, 1)
    client.on_connect = lambda *_: client.subscribe("site/#", 1)
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, m: got[m.topic[5:]].append(m.payload.decode())
    client.connect_async("127.0.0.1", port)
    client.loop_start()
    try:
        yield got, lambda: ready.wait(60)
    finally:
        client.disconnect()
        client.loop_stop()


def test_a_broker_gets_what_it_missed_and_a_last_will():
    plant = dict(mqtt=f"mqtt://desk@127.0.0.1:{(port := free_port())}/site", secret="$SECRET")
    with ExitStack() as stack:
        with broker(port):
            got, ready = stack.enter_context(subscribed(port))
            assert ready()
            shift, recorder = stack.enter_context(monitoring(plant=plant))
            eventually(lambda: got["status"] == ["online"])
            eventually(lambda: recorder.add(shift(1)) or got["reading"])
            assert json.loads(got["reading"][0])["zones"]["gate"]["people"] == 20
            # As when the machine dies: the connection ends without a word.
            shift.outbox._couriers[0].receiver._client.socket().shutdown(socket.SHUT_RDWR)
            eventually(lambda: got["status"] == ["online", "offline", "online"])
        eventually(lambda: shift.outbox.receivers()["plant"]["failure"])
        shift.stay(recorder, 5, 3)
        with broker(port):
            eventually(lambda: len(got["episodes"]) >= 2)
            eventually(lambda: not shift.outbox.receivers()["plant"]["waiting"])
            assert {*gist(map(json.loads, got["episodes"]))} == {
                ("alarm", "started"),
                ("warning", "started"),
            }
            shift.outbox.__exit__()
            login = {"username": "desk", "password": SECRET}
            kept = partial(simple, "site/status", hostname="127.0.0.1", port=port, auth=login)
            eventually(lambda: kept().payload == b"offline")


def test_the_test_message_tells_which_receivers_work(capfd, monkeypatch):
    monkeypatch.setenv("WRONG", f"{SECRET}!")
    address = f"mqtt://desk@127.0.0.1:{(port := free_port())}"
    with broker(port), subscribed(port) as (got, ready), webhook() as desk:
        write_site(
            desk={"webhook": desk.url},
            plant={"mqtt": f"{address}/site", "secret": "$SECRET"},
            forbidden={"mqtt": f"{address}/other", "secret": "$SECRET"},
            wrong={"mqtt": f"{address}/site", "secret": "$WRONG"},
            down={"webhook": f"http://127.0.0.1:{free_port()}/{SECRET}"},
        )
        assert ready() and main(["notify", "site.yaml"]) == 1
        assert json.loads(eventually(lambda: got["episodes"])[0])["event"] == "test"
        assert main(["notify", "site.yaml", "desk"]) == 0 and not got["status"]
    out, errors = capfd.readouterr()
    assert [message["event"] for message in desk.got] == ["test", "test"]
    assert "did not reach 'forbidden', 'wrong', 'down'." in errors and SECRET not in out + errors
    assert out.count("Not authorized") == 2 and "refuses connections" in out


def test_prometheus_scrapes_the_monitor_with_its_token():
    shift, port = Shift(zones={NAME: GATE, "deck": GATE}), free_port()
    board, receivers = Board(shift.site), {"desk": {"waiting": 3, "failure": "It is down."}}
    history, description = History(Path("none")), describe(shift.site, "gauge-multiview")
    shift(5)
    reading = shift(5, after_s=2)
    reading.zones["deck"] = Shift()(None).zones["gate"]
    board.add(reading, time.monotonic() + 600)  # however slowly the server starts

    def query(expression):
        answer = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": expression})
        found = answer.json()["data"]["result"] if answer.ok else []
        return {own["metric"].get("zone"): float(own["value"][1]) for own in found}

    routes = dashboard_routes(board, history, description, lambda: receivers)
    with Server(routes, token=SECRET) as server:
        job = dict(
            job_name="crowdtool", scrape_interval="1s", authorization={"credentials": SECRET}
        )
        job["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}"]}]
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
        with serving(port, "prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"):
            assert eventually(lambda: query("crowdtool_zone_people")) == {NAME: 100}
            assert query('crowdtool_zone_state{state="alarm"}') == {NAME: 1, "deck": 0}
            assert query('crowdtool_zone_limit_ratio{kind="density"}') == {NAME: 1.25}
            assert query("crowdtool_receiver_waiting_messages") == {None: 3}


def test_health_fails_only_without_fresh_readings():
    def verdict(receivers={}):  # noqa: B006
        code, report = health(board.status(), receivers)
        return code, report["status"]

    board, fresh_s = Board((shift := Shift()).site), time.monotonic() + 600
    assert verdict() == (503, "starting")
    board.add(shift(5), fresh_s)
    assert verdict() == (200, "ok")
    assert verdict({"desk": {"waiting": 1, "failure": "It is down."}}) == (200, "degraded")
    board.add(shift(None, camera="dead"), fresh_s)
    assert verdict() == (200, "degraded")
    board.add(shift(1), time.monotonic() - 60)
    assert verdict() == (503, "stale")
