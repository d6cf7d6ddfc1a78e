import av
import numpy as np
import pytest

pytestmark = [pytest.mark.needs("ffmpeg"), pytest.mark.usefixtures("choppy")]

BEEP = r"-f lavfi -i aevalsrc=sin(3000*t)*gte(t\,0.5):d=1:s=48000"
CHAPTERS = (
    ";FFMETADATA1\ntitle=Réunion\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=900\ntitle=Début\n"
)


def beep_after_first_picture(path):
    with av.open(str(path)) as container:
        picture = next(container.decode(video=0)).time
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            (samples,) = av.AudioResampler("flt", "mono").resample(frame)
            if (loud := np.flatnonzero(np.abs(samples.to_ndarray()) > 0.3)).size:
                return frame.time + loud[0] / frame.rate - picture
    return None


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0)]


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm", "out.mov"])
@pytest.mark.parametrize(
    "arguments",
    [
        f"-i choppy.mkv {BEEP} -c:v libx264 a.mp4",
        f"-i choppy.mkv -itsoffset 0.2 {BEEP} -c:a libopus -output_ts_offset 50 a.mkv",
        f"-itsoffset 0.2 -i choppy.mkv {BEEP} -c:v copy -c:a pcm_s16le a.mkv",
    ],
    ids=["aac", "late opus", "early pcm"],
)
def test_sound_stays_in_sync(fill, ffmpeg, arguments, name):
    source = ffmpeg(arguments)
    out, summary = fill(source, name)
    assert summary.notes == []
    assert beep_after_first_picture(out) == pytest.approx(
        beep_after_first_picture(source), abs=0.01
    )


def test_late_sound_stays_in_sync_without_timestamps(fill, ffmpeg):
    source = ffmpeg(f"-i choppy.mkv -itsoffset 0.2 {BEEP} -c:v copy -c:a pcm_s16le a.mkv")
    assert beep_after_first_picture(fill(source, "out.avi")[0]) == pytest.approx(0.7, abs=0.01)


def test_sound_is_copied_where_it_may_be(fill, ffmpeg):
    source = ffmpeg(f"-i choppy.mkv {BEEP} a.mp4")
    assert sound_packets(fill(source, "out.mkv")[0]) == sound_packets(source)


def test_sound_that_was_trimmed_away_stays_away(fill, ffmpeg):
    ffmpeg(f"-i choppy.mkv {BEEP} whole.mp4")
    out, _ = fill(ffmpeg("-ss 0.6 -i whole.mp4 -c copy a.mp4"), "out.mkv")
    with av.open(str(out)) as container:
        assert container.duration / av.time_base == pytest.approx(0.4, abs=0.08)


def test_joined_files_play_one_after_the_other(fill, ffmpeg):
    part = ffmpeg(f"-stream_loop 1 -i choppy.mkv {BEEP} -af apad -t 2 a.ts")
    part.write_bytes(part.read_bytes() * 2)
    with av.open(str(fill(part, "out.mp4")[0])) as container:
        lengths = [float(stream.duration * stream.time_base) for stream in container.streams]
    assert lengths == pytest.approx([4, 4], abs=0.1)


def test_surround_sound_is_converted(fill, ffmpeg):
    out, _ = fill(ffmpeg(f"-i choppy.mkv {BEEP} -ac 6 -ar 44100 -c:a ac3 a.mkv"), "out.webm")
    with av.open(str(out)) as container:
        assert container.streams.audio[0].channels == 6


def test_sound_that_has_no_place_is_mentioned(fill, ffmpeg):
    assert "audio track 1" in fill(ffmpeg(f"-i choppy.mkv {BEEP} a.mp4"))[1].notes[0]


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm"])
@pytest.mark.parametrize("arguments", ["-c:s srt a.mkv", "-c:s mov_text a.mp4"])
def test_subtitles_chapters_and_tags_survive(fill, ffmpeg, tmp_path, arguments, name):
    (tmp_path / "a.srt").write_text("1\n00:00:00,300 --> 00:00:00,800\nÇa va ?\n", "utf-8")
    (tmp_path / "a.txt").write_text(CHAPTERS, "utf-8")
    inputs = "-i choppy.mkv -i a.srt -i a.txt -map_metadata 2 -metadata:s:s language=fra"
    out, _ = fill(ffmpeg(f"{inputs} {arguments}"), name)
    cues = ffmpeg(f"-i {name} back.srt").read_text("utf-8")
    assert "00:00:00,300 --> 00:00:00,800" in cues
    assert "Ça va ?" in cues
    with av.open(str(out)) as container:
        assert container.metadata["title"] == "Réunion"
        assert container.streams.subtitles[0].language == "fra"
        assert [chapter["metadata"]["title"] for chapter in container.chapters()] == ["Début"]
