"""Video files: their frames, times and shape, and damage to them."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import SIZE, mounted, panning, scene, site_of, states, write_video
from PIL import Image

from crowdtool.apis.sources import instants
from crowdtool.cli import main
from crowdtool.errors import InputError
from crowdtool.io.videos import first_picture, video_frames
from crowdtool.monitoring.feeds import recorded_moments

FRAGMENTED, INDEX_FIRST = {"movflags": "frag_keyframe+empty_moov"}, {"movflags": "faststart"}
KINDS = {
    "a.mp4": {"muxer": INDEX_FIRST},
    "pieces.mp4": {"muxer": FRAGMENTED},
    "a.mkv": {},
    "a.avi": {},
    "jpeg.avi": {"codec": "mjpeg"},
    "a.flv": {},
    "a.webm": {"codec": "libvpx", "deadline": "realtime"},
    "a.mts": {"format": "mpegts"},
    "a.mpg": {"codec": "mpeg2video"},
    "a.wmv": {"codec": "wmv2"},
    "raw.h264": {},
    "raw.mjpeg": {"codec": "mjpeg"},
}


def times_s(path):
    return [time_s for _, time_s, _ in video_frames(path, lambda *_: True)]


def fail(error):
    raise error


@pytest.mark.parametrize("name", KINDS)
def test_every_container_gives_all_its_frames_at_their_times(name, tmp_path):
    write_video(tmp_path / name, pictures := panning(50), **KINDS[name])
    found = list(instants(tmp_path, 1, 0.1, fail))
    assert [own.frame for own in found] == list(range(50))
    assert [own.time_s for own in found] == pytest.approx(np.arange(50) / 25, abs=1e-3)
    errors = [np.abs(found[30].sample.image - 1.0 * picture).mean() for picture in pictures]
    assert np.argmin(errors) == 30 and errors[30] < 10


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_variable_rate_and_longer_sound_are_not_damage(name, tmp_path):
    stamps = [*range(20), *range(20, 120, 5)]
    path = write_video(tmp_path / name, panning(40), stamps=stamps, sound_s=8)
    assert times_s(path) == pytest.approx(np.divide(stamps, 25), abs=1e-3)


def test_joined_segments_run_on(tmp_path):
    path = write_video(tmp_path / "a.ts", panning(50))
    path.write_bytes(3 * path.read_bytes())
    assert times_s(path) == pytest.approx(np.arange(150) / 25, abs=1e-3)


def test_a_recording_that_is_trimmed_between_keyframes_is_sound(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", panning(50), bf="0")
    with av.open(whole) as source, av.open(tmp_path / "trimmed.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts = packet.dts = packet.pts - 20 * packet.duration  # hidden by an edit list
            packet.stream = stream
            trimmed.mux(packet)
    assert times_s(tmp_path / "trimmed.mp4") == pytest.approx(np.arange(30) / 25)
    path = write_video(tmp_path / "a.ts", panning(50))
    path.write_bytes(path.read_bytes()[188 * 10 :])
    assert len(times_s(path)) == 25


@pytest.mark.parametrize(
    "name, harm",
    [(name, "hole") for name in KINDS if "raw" not in name]
    + [(name, "cut") for name in ("a.mp4", "a.mkv", "a.avi", "jpeg.avi", "a.flv", "a.webm")],
)
def test_damage_is_reported_after_the_frames_that_are_whole(name, harm, tmp_path):
    path = write_video(tmp_path / name, panning(100), **KINDS[name])
    truths = {time_s: picture for _, time_s, picture in video_frames(path, lambda *_: True)}
    data = bytearray(path.read_bytes())
    start, end = len(data) * 4 // 10, len(data) * 6 // 10
    path.write_bytes(
        data[:end] if harm == "cut" else data[:start] + bytes(end - start) + data[end:]
    )
    found = []
    with pytest.raises(InputError, match=f"{name}: this video is damaged"):
        found.extend(video_frames(path, lambda *_: True))
    assert 20 < len(found) < 100
    assert all(np.array_equal(picture, truths[time_s]) for _, time_s, picture in found[:20])


def test_predict_says_that_it_used_part_of_a_damaged_video(tmp_path, capsys):
    path = write_video(tmp_path / "cut.mp4", panning(100), muxer=INDEX_FIRST)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    (tmp_path / "text.mp4").write_text("not a video")
    assert main(["predict", str(tmp_path), "--every", "50"]) == 1
    printed = capsys.readouterr()
    assert "cut.mp4" in printed.out and f"used only part of {path}" in printed.err
    assert printed.err.count("skipped") == printed.err.count(f"skipped {tmp_path}/text.mp4") == 1


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phones_video_is_turned_as_opencv_turns_it(degrees, tmp_path):
    path = write_video(tmp_path / "a.mov", panning(2), rotation=degrees)
    theirs = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert np.abs(first_picture(path) - 1.0 * theirs).mean() < 2
    assert np.abs(first_picture(path) - 1.0 * np.rot90(scene(), degrees // 90)).mean() < 8


def test_pixels_are_square_unless_the_camera_was_calibrated_on_the_stored_ones(tmp_path):
    path = write_video(tmp_path / "a.mp4", panning(2), aspect=Fraction(3, 2))
    assert next(instants(path, 1, 0.1, fail)).sample.image.shape == (96, 192, 3)
    site = site_of(stored=mounted(path, (192, 256)), shown=mounted(path, (48, 96)))
    pictures = next(recorded_moments(site, fail)).pictures
    assert (pictures["stored"].shape[:2], pictures["shown"].shape[:2]) == (SIZE, (96, 192))


def test_a_folders_images_are_turned_to_the_shape_that_was_calibrated(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(scene()).save(tmp_path / "1.png", exif=exif)
    site = site_of(stored=mounted(tmp_path, fps=1), shown=mounted(tmp_path, SIZE[::-1], fps=1))
    pictures = next(recorded_moments(site, fail)).pictures
    assert np.array_equal(pictures["stored"], scene())
    assert np.array_equal(pictures["shown"], np.rot90(scene(), -1))
    exif[0x0112] = 3  # upside down, which keeps the shape
    Image.fromarray(scene()).save(tmp_path / "1.png", exif=exif)
    site = site_of(stored=mounted(tmp_path, fps=1), shown=mounted(tmp_path, upright=True, fps=1))
    pictures = next(recorded_moments(site, fail)).pictures
    assert np.array_equal(pictures["stored"], scene())
    assert np.array_equal(pictures["shown"], np.rot90(scene(), 2))


def test_a_file_is_known_by_its_content_and_may_have_any_name_and_title(tmp_path):
    path = write_video(tmp_path / "a.avi", panning(3), title="cafX")
    (odd := tmp_path / "tcp:été %d.rec").write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert [own.frame for own in instants(odd, 1, 0.1, fail)] == [0, 1, 2]
    Image.fromarray(scene()).save(tmp_path / "still.rec", "PNG")
    assert [own.frame for own in instants(tmp_path / "still.rec", 1, 0.1, fail)] == [None]
    (tmp_path / "notes.txt").write_text("FFmpeg would play this as a video.\n" * 500)
    (tmp_path / "empty.mp4").touch()
    for name in ("notes.txt", "empty.mp4"):
        with pytest.raises(InputError, match=name):
            list(instants(tmp_path / name, 1, 0.1, fail))


@pytest.mark.parametrize(
    "name, text",
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_file_cannot_open_other_files(name, text, tmp_path):
    write_video(tmp_path / "other.ts", panning(25))
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as unguarded:
        assert len(list(unguarded.decode(video=0))) == 25
    with pytest.raises(InputError, match="playlist"):
        first_picture(tmp_path / name)


def test_recordings_at_different_rates_give_frames_of_one_instant(tmp_path):
    slow = write_video(tmp_path / "slow.mkv", panning(9), rate=3)
    fast = write_video(tmp_path / "fast.mkv", panning(75))
    moments = list(recorded_moments(site_of(0.5, slow=mounted(slow), fast=mounted(fast)), fail))
    assert [m.time_s for m in moments] == pytest.approx([0, 2 / 3, 1, 5 / 3, 2, 8 / 3], abs=1e-3)
    assert max(abs(m.taken_s["slow"] - m.taken_s["fast"]) for m in moments) < 0.02


def test_a_camera_whose_recording_stops_lags_and_then_is_dead(tmp_path):
    video = write_video(tmp_path / "a.mkv", panning(6), stamps=range(0, 300, 50))
    Image.fromarray(scene()).save(tmp_path / "0.jpg")
    moments = recorded_moments(site_of(east=mounted(video), west=mounted(tmp_path, fps=1)), fail)
    west = [moment.pictures["west"] for moment in moments]
    assert west[2:] == ["lagging", "dead", "dead", "dead"] and west[1] is west[0]


def test_the_damaged_part_of_a_recording_is_dead(tmp_path):
    path, errors = write_video(tmp_path / "a.mp4", panning(100), muxer=INDEX_FIRST), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    moments = list(recorded_moments(site_of(0.5, a=mounted(path)), errors.append))
    assert [states(moments[n])["a"] for n in (0, 1, -1)] == ["ok", "ok", "dead"]
    assert "damaged" in moments[-1].causes["a"] and len(errors) == 1


def test_a_rigs_videos_are_paired_by_time_and_any_ones_damage_is_reported(tmp_path):
    camera = "{width: 128, height: 96, fx: 99, fy: 99, cx: 64, cy: 48, rvec: [3.1, 0, 0], tvec: %s}"
    (tmp_path / "rig.yaml").write_text(
        "ground: {x_m: [-2, 2], y_m: [-2, 2]}\n"
        f"cameras: {{a: {camera % [0, 0, 9]}, b: {camera % [1, 0, 9]}}}\n"
    )
    write_video(tmp_path / "a.mkv", panning(100)[::5], rate=5, qp="0")
    write_video(other := tmp_path / "b.mkv", panning(100), qp="0")
    found = list(instants(tmp_path, 2, 0.1, fail))
    assert [own.frame for own in found] == list(range(0, 20, 2))
    assert all(np.array_equal(*(view.image for view in own.sample.views)) for own in found)
    write_video(other, panning(51))
    assert list(instants(tmp_path, 1, 0.1, fail))[-1].time_s == 2  # the shortest ends the run
    other.write_bytes(other.read_bytes()[: other.stat().st_size // 2])
    with pytest.raises(InputError, match=r"b\.mkv: this video is damaged"):
        list(instants(tmp_path, 2, 0.1, fail))
