import av
import pytest

from confvfi.errors import ConfvfiError
from confvfi.recordings.overlap import ahead
from confvfi.recordings.pipeline import fill_file
from tests.footage import read_video, scene, write_video


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"not a video" * 100, "not a video"),
        (b"\0\0\0\x10ftypisom\0\0\0\0", "index"),
    ],
    ids=["empty", "text", "cut off"],
)
def test_an_unreadable_file_leaves_nothing(fill, tmp_path, content, cause):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(ConfvfiError, match=rf"a\.mp4: .*{cause}"):
        fill(tmp_path / "a.mp4")
    assert names(tmp_path) == ["a.mp4"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.gif", {}, "extension"),
        ("nowhere/out.mp4", {}, "No such file"),
        ("choppy.mkv", {"overwrite": True}, "is the input"),
        ("out.webm", {"codec": "h264"}, "cannot hold"),
        ("out.mp4", {"crf": 99}, "from 0 to 51"),
        ("out.y4m", {"crf": 20}, "lossy"),
        ("out.mp4", {"model": "nope"}, "nope"),
    ],
)
def test_bad_requests_name_their_cause(fill, choppy, tmp_path, name, options, cause):
    with pytest.raises(ConfvfiError, match=cause):
        fill(choppy, name, **options)
    assert names(tmp_path) == ["choppy.mkv"]


def test_nothing_is_overwritten_unless_asked(fill, choppy, tmp_path):
    (tmp_path / "out.y4m").write_text("mine")
    with pytest.raises(ConfvfiError, match="--overwrite"):
        fill(choppy)
    assert (tmp_path / "out.y4m").read_text() == "mine"
    assert len(read_video(fill(choppy, overwrite=True)[0])) == 30


@pytest.mark.usefixtures("fill")
def test_an_interruption_leaves_no_half_file(choppy, tmp_path):
    def interrupt(done, total):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill_file(choppy, tmp_path / "out.mp4", progress=interrupt)
    assert names(tmp_path) == ["choppy.mkv"]


def test_paths_are_only_paths(fill, choppy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = choppy.rename("réunion:10 30%d.mkv")
    assert len(read_video(fill(source, "vidéo: finie.MP4")[0])) == 30


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "ffv1"), ("a.avi", "ffv1"), ("a.y4m", "wrapped_avframe")]
)
def test_a_truncated_file_yields_what_can_be_read(fill, tmp_path, name, codec):
    source = write_video(tmp_path / name, [scene(n) for n in range(45)], codec=codec)
    assert not fill(source, "whole.y4m")[1].damaged
    source.write_bytes(source.read_bytes()[: int(source.stat().st_size * 0.41)])
    _, summary = fill(source)
    assert 15 <= summary.real <= 19
    assert summary.damaged
    assert "truncated" in summary.notes[0]


def test_an_absurd_timestamp_does_not_fill_the_disk(fill, tmp_path):
    source = write_video(tmp_path / "a.mkv", [scene(0), scene(1)], indices=[0, 30 * 7200])
    with pytest.raises(ConfvfiError, match="timestamps"):
        fill(source)


def test_a_file_without_video_is_refused(fill, tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.add_stream("pcm_s16le")
        sound.start_encoding()
    with pytest.raises(ConfvfiError, match="no video"):
        fill(tmp_path / "a.wav")


def test_a_stage_runs_only_a_little_ahead():
    numbers = iter(range(100))
    with ahead(numbers, batch=3) as items:
        assert [next(items), next(items)] == [0, 1]
    assert next(numbers) <= 6
