import av
import numpy as np
import pytest

from tests.footage import psnr, read_video, scene, video_frame, write_video


def first_frame(path):
    with av.open(str(path)) as container:
        return next(container.decode(video=0)), container.streams.video[0].codec.canonical_name


@pytest.mark.parametrize(
    ("name", "codec", "expected"),
    [
        ("out.mp4", None, "h264"),
        ("out.mkv", None, "ffv1"),
        ("out.webm", None, "vp9"),
        ("out.avi", "h264", "h264"),
        ("out.mov", "prores", "prores"),
        ("out.mp4", "hevc", "hevc"),
        ("out.webm", "vp8", "vp8"),
        ("out.mkv", "av1", "av1"),
    ],
)
def test_each_output_looks_like_its_source(fill, choppy, name, codec, expected):
    out, _ = fill(choppy, name, codec=codec)
    assert first_frame(out)[1] == expected
    with av.open(str(out)) as container:
        frames = list(container.decode(video=0))
    assert [frame.time - frames[0].time for frame in frames] == pytest.approx(
        [n / 30 for n in range(30)], abs=0.001
    )
    luma = frames[12].to_ndarray(format="yuv420p")[:96]
    assert np.abs(luma.astype(int) - scene(12).y).mean() < 3


def test_crf_trades_size_for_quality(fill, choppy):
    small, large = (fill(choppy, f"{crf}.mp4", crf=crf)[0].stat().st_size for crf in (35, 10))
    assert 2 * small < large


@pytest.mark.parametrize(
    ("kind", "pixels"),
    [
        ({"depth": 10}, "yuv420p10le"),
        ({"chroma": (1, 1)}, "yuv444p"),
        ({"width": 161, "height": 97}, "yuv444p"),
    ],
)
def test_size_and_depth_survive_in_mp4(fill, tmp_path, kind, pixels):
    out, _ = fill(write_video(tmp_path / "a.mkv", [scene(0, **kind)] * 2), "out.mp4")
    assert first_frame(out)[0].format.name == pixels
    assert psnr(read_video(out)[0], scene(0, **kind)) > 36


def test_the_largest_size_of_a_recording_is_kept(fill, tmp_path):
    with av.open(str(tmp_path / "a.webm"), "w") as container:
        stream = container.add_mux_stream("vp8", 30, width=80, height=48)
        for index, size in enumerate([(80, 48), (160, 96), (48, 96)]):
            encoder = av.CodecContext.create("libvpx", "w")
            encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
            (packet,) = encoder.encode(video_frame(scene(0, *size))) + encoder.encode()
            packet.stream, packet.pts, packet.dts = stream, index, index
            packet.time_base = 1 / stream.average_rate
            container.mux(packet)
    small, large, upright = read_video(fill(tmp_path / "a.webm")[0])
    assert small.y.shape == large.y.shape == (96, 160)
    assert upright.y[:, :50].max() == 16
    assert upright.y[:, 60:100].mean() > 60


@pytest.mark.needs("ffmpeg")
@pytest.mark.usefixtures("choppy")
class TestFilesOfOtherTools:
    @pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm"])
    def test_colour_tags_and_full_range_survive(self, fill, ffmpeg, name):
        tags = "-colorspace bt709 -color_primaries bt2020 -color_trc arib-std-b67"
        source = ffmpeg(f"-i choppy.mkv -pix_fmt yuvj420p {tags} a.mp4")
        out, _ = fill(source, name)
        frame, _ = first_frame(out)
        assert (frame.color_range, frame.colorspace) == (2, 1)
        assert (frame.color_primaries, frame.color_trc) == (9, 18)
        assert psnr(read_video(out)[0], read_video(source)[0]) > 36

    def test_rgb_keeps_its_colours(self, fill, ffmpeg):
        source = ffmpeg("-i choppy.mkv -c:v png a.mov")
        made, given = (
            first_frame(path)[0].to_ndarray(format="rgb24").astype(int)
            for path in (fill(source, "out.mkv", codec="ffv1")[0], source)
        )
        assert np.abs(made - given).mean() < 0.6

    @pytest.mark.parametrize("degrees", [90, 180, 270])
    @pytest.mark.parametrize("name", ["out.mov", "out.y4m"])
    def test_a_player_sees_the_same_orientation(self, fill, ffmpeg, tmp_path, name, degrees):
        with av.open(str(tmp_path / "a.mp4"), "w") as container:
            stream = container.add_stream("libx264", 10, width=160, height=96)
            stream.set_display_rotation(degrees)
            for frame in (video_frame(scene(0)), video_frame(scene(3)), None):
                container.mux(stream.encode(frame))
        fill(tmp_path / "a.mp4", name)
        made, given = (read_video(ffmpeg(f"-i {n} {n}.y4m"))[0] for n in (name, "a.mp4"))
        assert psnr(made, given) > 36

    @pytest.mark.parametrize(
        "arguments",
        [
            "-c:v libx264 -bf 2 a.avi",
            "-c:v libx264 -bf 2 a.h264",
            "-c:v libx264 -output_ts_offset 100 a.ts",
            "-output_ts_offset 100 a.mkv",
            "-c:v libvpx -live 1 a.webm",
        ],
    )
    def test_every_frame_is_found(self, fill, ffmpeg, arguments):
        source = ffmpeg(f"-i choppy.mkv {arguments}")
        out, summary = fill(source)
        assert (summary.real, summary.output_frames, summary.notes) == (10, 30, [])
        assert psnr(read_video(out)[12], read_video(source)[4]) > 100

    def test_a_cut_off_browser_recording_says_so(self, fill, ffmpeg):
        source = ffmpeg("-i choppy.mkv -c:v libvpx -live 1 a.webm")
        source.write_bytes(source.read_bytes()[:-40])
        assert fill(source)[1].damaged

    def test_the_shape_of_pixels_survives(self, fill, ffmpeg):
        out, _ = fill(ffmpeg("-i choppy.mkv -vf setsar=4/3 a.mp4"), "out.mkv")
        with av.open(str(out)) as container:
            assert container.streams.video[0].sample_aspect_ratio * 3 == 4


@pytest.mark.needs("ffmpeg")
@pytest.mark.parametrize("name", ["out.y4m", "out.webm", "out.mkv"])
def test_wide_pixels_keep_the_shape_of_the_picture(fill, choppy, ffmpeg, name):
    with av.open(str(fill(ffmpeg("-i choppy.mkv -vf setsar=3/2 a.mp4"), name)[0])) as container:
        video = container.streams.video[0]
        assert video.width * (video.sample_aspect_ratio or 1) == 240


@pytest.mark.needs("ffmpeg")
def test_a_bare_stream_keeps_its_rate(fill, choppy, ffmpeg):
    assert fill(ffmpeg("-i choppy.mkv a.h264"))[1].output_frames == 30
