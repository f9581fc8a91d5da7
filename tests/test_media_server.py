"""Every kind of stream, from a real server on loopback: MediaMTX."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
import numpy as np
import pytest
from footage import SIZE, following, free_port, mounted, noisy, scene, self_signed, wait_for

from crowdtool.io import streams
from crowdtool.monitoring import live

PASSWORD, RATE = "hunter2", 10
LOGIN = f"viewer:{PASSWORD}@127.0.0.1"


@contextmanager
def publishing(url, format="rtsp", slip=None):
    """A camera whose top rows show the number of each frame, and when each was sent."""
    stopped, sent_s = threading.Event(), {}

    def publish():
        rng, options = np.random.default_rng(0), {"rtsp_transport": "tcp"} if "rtsp" in url else {}
        with suppress(av.FFmpegError), av.open(url, "w", format, container_options=options) as out:
            stream = out.add_stream("libx264", RATE, options={"g": "10", "tune": "zerolatency"})
            stream.codec_context.height, stream.codec_context.width = SIZE
            started_s, picture = time.monotonic(), scene()
            while not stopped.wait(started_s + (number := len(sent_s)) / RATE - time.monotonic()):
                if slip and slip.is_set():  # its clock stands still for 3 s
                    slip.clear()
                    time.sleep(3)
                    started_s += 3
                shown = noisy(picture, rng)
                shown[:8] = 255 * (number >> np.arange(128) // 8 & 1)[:, None]
                frame = av.VideoFrame.from_ndarray(shown, format="rgb24")
                frame.pts, sent_s[number] = number, time.monotonic()
                out.mux(stream.encode(frame))

    (thread := threading.Thread(target=publish, daemon=True)).start()
    try:
        yield sent_s
    finally:
        stopped.set()
        thread.join()


def number_in(picture):
    return int((picture[4, 4::8, 1] > 128) @ 2 ** np.arange(16))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("mediamtx"):
        pytest.skip("there is no mediamtx on the PATH")
    folder = tmp_path_factory.mktemp("server")
    certificate, key = self_signed(folder)
    ports = {name: free_port() for name in ("rtsp", "rtsps", "rtmp", "hls")}
    settings = {
        **dict.fromkeys(("api", "metrics", "pprof", "playback", "webrtc", "srt"), False),
        **{f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()},
        **{f"{name}ServerCert": str(certificate) for name in ("rtsp", "hls")},
        **{f"{name}ServerKey": str(key) for name in ("rtsp", "hls")},
        "rtspTransports": ["tcp"],
        "rtspEncryption": "optional",
        "hlsEncryption": True,
        "hlsAlwaysRemux": True,
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen(["mediamtx"], cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(200):
                with suppress(OSError), socket.create_connection(("127.0.0.1", ports["hls"])):
                    break
                time.sleep(0.05)
            with publishing(f"rtsp://127.0.0.1:{ports['rtsp']}/gate") as sent_s:
                yield SimpleNamespace(
                    sent_s=sent_s,
                    certificate=certificate,
                    port=ports["rtsp"],
                    rtsp=f"rtsp://{LOGIN}:{ports['rtsp']}/gate",
                    rtsps=f"rtsps://{LOGIN}:{ports['rtsps']}/gate",
                    rtmp=f"rtmp://127.0.0.1:{ports['rtmp']}/gate?user=viewer&pass={PASSWORD}",
                    hls=f"https://{LOGIN}:{ports['hls']}/gate/index.m3u8",
                )
        finally:
            process.terminate()


def test_every_protocol_gives_its_newest_frames_and_at_one_instant(server):
    cameras = {
        "rtsp": mounted(server.rtsp),
        "rtmp": mounted(server.rtmp),
        "rtsps": mounted(server.rtsps, certificate=server.certificate),
        "rtsps, any": mounted(server.rtsps, certificate="any"),
    }
    with following(**cameras) as moments:
        wait_for(moments, "ok")
        delays_s, spreads = [], []
        for _, moment in zip(range(30), moments):
            numbers = [number_in(picture) for picture in moment.pictures.values()]
            delays_s.append(time.monotonic() - server.sent_s[min(numbers)])
            spreads.append(np.ptp(numbers))
    assert np.median(delays_s) < 0.4 and np.median(spreads) <= 1


def test_hls_stays_sound_between_its_segments(server):
    with following(a=mounted(server.hls, certificate=server.certificate)) as moments:
        first = wait_for(moments, "ok")
        later = [moment for _, moment in zip(range(60), moments)]
    assert not any(moment.causes for moment in later)
    numbers = [number_in(moment.pictures["a"]) for moment in (first, later[-1])]
    assert numbers[1] - numbers[0] >= RATE and len(server.sent_s) - numbers[1] < 4 * RATE


def test_a_transport_stream_over_udp():
    url = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}?localaddr=127.0.0.1"
    with following(a=mounted(url)) as moments, publishing(url, "mpegts") as sent_s:
        picture = wait_for(moments, "ok").pictures["a"]
        assert len(sent_s) - number_in(picture) < 2 * RATE


def test_each_fault_says_why_and_none_shows_the_address(server, tmp_path, capfd):
    stranger = self_signed(tmp_path)[0]
    cameras = {
        "password": mounted(server.rtsp.replace(PASSWORD, PASSWORD + "x")),
        "no stream": mounted(server.rtsp + "way"),
        "refused": mounted(f"rtsp://{LOGIN}:{free_port()}/gate"),
        "certificate": mounted(server.rtsps),
        "certificate is not": mounted(server.rtsps, certificate=stranger),
        "not trusted": mounted(server.hls),
        "%2F": mounted(f"rtsp://viewer:{PASSWORD}/@127.0.0.1:{server.port}/gate"),
    }
    with following(**cameras) as moments:
        causes = wait_for(moments, "dead").causes
    assert all(words in causes[words] for words in cameras), causes
    shown = str(causes) + str(capfd.readouterr())
    assert PASSWORD not in shown and "127.0.0.1" not in shown


def test_ffmpeg_checks_the_certificate_of_its_own_connection(server, tmp_path, monkeypatch):
    options = streams._rtsps_options(server.rtsps, server.certificate)
    options["ca_file"] = str(self_signed(tmp_path)[0])
    monkeypatch.setattr(streams, "_rtsps_options", lambda *_: options)
    with pytest.raises(av.FFmpegError) as caught:
        next(streams.arrivals(server.rtsps))
    assert not isinstance(caught.value, av.HTTPClientError)


def test_a_camera_whose_clock_slips_is_soon_sound_again(server):
    url, slip = f"rtsp://127.0.0.1:{server.port}/gate3", threading.Event()
    with publishing(url, slip=slip), following(a=mounted(server.rtsp + "3")) as moments:
        wait_for(moments, "ok")
        slip.set()
        while "come late" not in wait_for(moments, "lagging").causes["a"]:
            pass
        wait_for(moments, "ok", limit_s=10)


def test_a_camera_that_goes_away_is_dead_until_it_returns(server, monkeypatch):
    monkeypatch.setattr(live, "RETRY_S", 0.1)
    with following(a=mounted(server.rtsp + "2")) as moments:
        for _ in range(2):
            with publishing(f"rtsp://127.0.0.1:{server.port}/gate2"):
                wait_for(moments, "ok")
            assert wait_for(moments, "dead").causes["a"]
