"""Pictures, videos and sites for the tests of video files and live cameras."""

import shutil
import socket
import subprocess
from contextlib import closing, contextmanager

import av
import cv2
import numpy as np
import pytest

from crowdtool.geometry import Camera
from crowdtool.monitoring.live import live_moments
from crowdtool.monitoring.site import Site, SiteCamera

SIZE = 96, 128


def scene(size=SIZE):
    """Detail at several scales, as a floor has."""
    rng = np.random.default_rng(0)
    layers = [cv2.resize(rng.normal(0, 25, (n, n, 3)), size[::-1]) for n in (4, 16, 48)]
    return np.clip(128 + sum(layers), 0, 255).astype(np.uint8)


def noisy(picture, rng, sigma=2.0):
    noise = sigma * rng.standard_normal((*picture.shape[:2], 1), np.float32)
    return np.clip(picture + noise + 0.5, 0, 255).astype(np.uint8)


def panning(count):
    picture = scene()
    return [np.roll(picture, 2 * n, 1) for n in range(count)]


def write_video(path, pictures, codec="libx264", rate=25, stamps=None, muxer=None, **more):
    """`more` holds encoder options, and `format`, `aspect`, `rotation`, `sound_s` or `title`."""
    with av.open(str(path), "w", more.pop("format", None), container_options=muxer) as file:
        aspect, rotation, sound_s = (more.pop(k, 0) for k in ("aspect", "rotation", "sound_s"))
        file.metadata["title"] = more.pop("title", "")
        stream = file.add_stream(codec, rate, options={"g": "25", "threads": "1"} | more)
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.bit_rate = 0 if codec == "libx264" else 1_000_000
        if aspect:
            encoder.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        sound = file.add_stream("aac", 8000, layout="mono") if sound_s else None
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = stamps[number] if stamps else number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 8000 * sound_s), "f4"), "fltp", "mono"
            )
            silence.sample_rate, silence.pts = 8000, 0
            file.mux(sound.encode(silence) + sound.encode())
    return path


def mounted(source, size=SIZE, upright=False, **more):
    lens = np.array([[100, 0, size[1] / 2], [0, 100, size[0] / 2], [0, 0, 1.0]])
    camera = Camera(size, lens, np.diag([1.0, -1, -1]), np.array([0, 0, 9.0]), upright=upright)
    return SiteCamera(camera, source, **more)


def site_of(interval_s=0.05, **cameras):
    return Site("site", cameras, {}, interval_s=interval_s)


def states(moment):
    return {name: own if isinstance(own, str) else "ok" for name, own in moment.pictures.items()}


def wait_for(moments, state, limit_s=30):
    """The first moment in which every camera, or each that is named, is in this state."""
    started_s = None
    for moment in moments:
        wanted = state if isinstance(state, dict) else dict.fromkeys(moment.pictures, state)
        if wanted.items() <= states(moment).items():
            return moment
        started_s = moment.time_s if started_s is None else started_s
        assert moment.time_s - started_s < limit_s, (states(moment), moment.causes)
    raise AssertionError("the moments ended")


def self_signed(folder, name="camera"):
    """A certificate and its key. Like a camera's own, it does not name the camera's address."""
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl on the PATH")
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def following(**cameras):
    with closing(live_moments(site_of(**cameras))) as moments:
        yield moments
