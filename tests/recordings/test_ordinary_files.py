"""Files as cameras, editors and streaming servers save them."""

import av
import numpy as np
import pytest
from av.sidedata.sidedata import Type

from confvfi.errors import ConfvfiError
from confvfi.recordings.pipeline import FillOptions, fill_file
from tests.footage import psnr, read_video, scene, write_video

HALF_HIDDEN = "format=yuva444p,geq=p(X\\,Y):p(X\\,Y):p(X\\,Y):255*gt(X\\,80)"
DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"


def first_frame(path):
    with av.open(str(path)) as container:
        return next(container.decode(video=0)), container.metadata, container.streams[0].metadata


def said(summary, words):
    return any(words in note for note in summary.notes)


@pytest.mark.parametrize(
    "encoding",
    [
        "-c:v libvpx-vp9 -pix_fmt yuva420p a.webm",
        "-c:v libvpx -auto-alt-ref 0 -pix_fmt yuva420p a.webm",
        "-c:v prores_ks -pix_fmt yuva444p10le a.mov",
        "-c:v png a.mov",
    ],
)
def test_what_was_transparent_stays_hidden(fill, ffmpeg, choppy, encoding):
    out, summary = fill(ffmpeg(f"-i {choppy} -t 0.3 -vf {HALF_HIDDEN} {encoding}"), "out.webm")
    for picture in read_video(out):
        scale = 1 << picture.depth - 8
        assert np.abs(picture.y[:, :64] / scale - 16).max() < 6
        assert np.abs(picture.u[:, :32] / scale - 128).max() < 6
        assert picture.y[:, 96:].std() > 20 * scale
    assert "alpha_mode" not in map(str.lower, first_frame(out)[2])
    assert said(summary, "transparent")


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_each_field_of_interlaced_video_becomes_a_frame(fill, ffmpeg, tmp_path, order):
    truth = [scene(2 * n) for n in range(12)]
    source = write_video(tmp_path / "a.mkv", truth, rate=50)
    out, summary = fill(ffmpeg(f"-i {source} -vf interlace={order}:0 -flags ildct -crf 8 a.mp4"))
    assert (summary.fps, summary.real, summary.output_frames) == (50, 12, 12)
    assert min(map(psnr, read_video(out), truth)) > 32
    assert said(summary, "interlaced")


@pytest.mark.parametrize(("size", "padded"), [("160:96", False), ("159:95", True)])
def test_a_gif_becomes_video_that_players_take(fill, ffmpeg, choppy, size, padded):
    out, summary = fill(ffmpeg(f"-i {choppy} -t 0.3 -vf scale={size} a.gif"), "out.mp4")
    frame = first_frame(out)[0]
    assert (frame.format.name, frame.width, frame.height) == ("yuv420p", 160, 96)
    assert (said(summary, "padded"), said(summary, "transparent")) == (padded, False)


@pytest.mark.parametrize("codec", ["hevc", "h264", "av1", "vp9"])
def test_hdr10_and_a_makers_tag_are_kept_or_named(fill, ffmpeg, choppy, codec):
    source = ffmpeg(
        f"-i {choppy} -t 0.2 -pix_fmt yuv420p10le -c:v libx265 "
        f"-x265-params log-level=none:master-display={DISPLAY}:max-cll=1000,400 "
        "-metadata com.apple.quicktime.make=Apple -movflags use_metadata_tags a.mp4"
    )
    out, summary = fill(source, "out.mp4", codec=codec)
    frame, tags, _ = first_frame(out)
    assert tags["com.apple.quicktime.make"] == "Apple"
    assert said(summary, "HDR mastering data") == (codec == "vp9")
    if codec != "vp9":
        light, display = Type.CONTENT_LIGHT_LEVEL, Type.MASTERING_DISPLAY_METADATA
        assert list(np.frombuffer(frame.side_data[light], np.int32)) == [1000, 400]
        ratios = np.frombuffer(frame.side_data[display], np.int32)
        expected = [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.0001, 1000]
        assert ratios[:20:2] / ratios[1:20:2] == pytest.approx(expected, abs=1e-4)


def test_a_tag_that_the_output_cannot_hold_is_named(fill, ffmpeg, choppy):
    source = ffmpeg(f"-i {choppy} -c copy -metadata title=Call -metadata ROOM=4 a.mkv")
    assert fill(source, "out.mp4")[1].notes == [
        "left out, as the output has no place for them: the tag 'ROOM'"
    ]


def joined(tmp_path, *segments):
    (tmp_path / "joined.ts").write_bytes(b"".join(path.read_bytes() for path in segments))
    return tmp_path / "joined.ts"


def test_segments_whose_sound_overlaps_are_joined(fill, ffmpeg, choppy, tmp_path):
    segment = f"-i {choppy} -f lavfi -i sine=d=1.1:r=48000 -c:v libx264 -bf 0 -c:a aac"
    parts = [ffmpeg(f"{segment} -output_ts_offset {n} {n}.ts") for n in (1, 2)]
    summary = fill(joined(tmp_path, *parts), "out.mp4")[1]
    assert (summary.output_frames, summary.damaged) == (60, False)


def test_an_mp4_that_grows_keeps_its_largest_size(fill, ffmpeg, choppy, tmp_path):
    parts = [
        ffmpeg(f"-i {choppy} -s {size} -c:v libx264 -bf 0 -output_ts_offset {n} {n}.ts")
        for n, size in enumerate(["80x48", "160x96"], 1)
    ]
    out, summary = fill(ffmpeg(f"-i {joined(tmp_path, *parts)} -c copy a.mp4"))
    assert read_video(out)[0].width == 160
    assert said(summary, "scaled to 160x96")


def test_a_clock_that_wraps_is_no_damage(fill, ffmpeg, choppy):
    source = ffmpeg(f"-i {choppy} -c:v libx264 -output_ts_offset 95441.5 a.ts")
    summary = fill(source)[1]
    assert (summary.notes, summary.output_frames) == ([], 30)


def test_vp8_takes_its_best_quality(fill, choppy):
    assert psnr(read_video(fill(choppy, "out.webm", codec="vp8", crf=0)[0])[0], scene(0)) > 42


def test_python_callers_may_give_plain_numbers_and_strings(choppy, tmp_path):
    target = str(tmp_path / "out.y4m")
    with pytest.raises(ConfvfiError, match="from 1 to 240"):
        fill_file(str(choppy), target, FillOptions(fps=0))
    assert fill_file(str(choppy), target, FillOptions(fps=60)).output_frames == 60
