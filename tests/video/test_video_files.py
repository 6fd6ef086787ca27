"""Video files, against what the ffmpeg program decodes from them."""

import re
import shutil
import socket
import struct

import numpy as np
import pytest

from harness import EXAMPLE, foveal, results, save_noise
from videos import assert_same_frames, decode, echo, encode, ffmpeg, needs_video, seen

pytestmark = needs_video

RECIPE = EXAMPLE / "recipe.toml"
H264 = "-c:v libx264 -bf 2 -b_strategy 0 -g 12"
FASTSTART = f"{H264} -movflags faststart"


def through_raw(folder, video, spec="i420:96x64"):
    return seen(results(*echo(folder), "-", "--raw", spec, stdin=decode(video)))


def test_each_frame_has_the_results_of_its_decoded_frame(tmp_path):
    video = tmp_path / "belt.mp4"
    parts = EXAMPLE / "images" / "part-%d.jpg"
    limited = ["-vf", "scale=out_range=tv", "-pix_fmt", "yuv420p"]
    ffmpeg("-r", 10, "-i", parts, *limited, "-preset", "superfast", video)
    lines = results(RECIPE, video)
    expected = results(RECIPE, "-", "--raw", "i420:960x720", stdin=decode(video))
    assert [line["detections"] for line in lines] == [line["detections"] for line in expected]
    assert len(lines[0]["detections"]) == 4
    assert [(line["frame"], line["time"]) for line in lines] == [(i, i / 10) for i in range(6)]


@pytest.mark.parametrize(
    ("name", "flags", "tags"),
    [
        ("a.mp4", f"{H264} -colorspace bt709", ":matrix=bt709"),
        ("a.mkv", f"{H264} -colorspace bt709 -pix_fmt yuvj420p", ":matrix=bt709:range=full"),
        ("a.ts", f"{H264} -colorspace smpte170m", ""),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime -color_range pc", ":range=full"),
        ("a.avi", "-c:v mpeg4 -bf 2", ""),
        ("a.h264", H264, ""),
        ("a.flv", H264, ""),
        ("a.mjpeg", "-pix_fmt yuvj420p", ":range=full"),
    ],
)
def test_planes_reach_the_model_with_their_own_matrix_and_range(tmp_path, name, flags, tags):
    video = encode(tmp_path / name, flags)
    done = foveal("run", *echo(tmp_path), video, "--json")
    assert (done.status, "warning" in done.err) == (0, False), done.err
    assert_same_frames(seen(done.lines), through_raw(tmp_path, video, f"i420:96x64{tags}"))
    assert [line["time"] for line in done.lines] == pytest.approx(np.arange(12) / 25)


def test_an_untagged_video_is_bt601_unless_told(tmp_path):
    video = encode(tmp_path / "hd.mkv", "-preset ultrafast", frames=2, size="720x720")
    done = foveal("run", *echo(tmp_path), video)
    assert done.err.count("BT.601") == 1
    told = seen(results(*echo(tmp_path), video, "--video-option", "colorspace=bt709"))
    assert_same_frames(told, through_raw(tmp_path, video, "i420:720x720:matrix=bt709"))


@pytest.mark.parametrize(
    ("flags", "size", "cause"),
    [
        ("-pix_fmt yuvj422p -c:v mjpeg", (96, 64), "yuvj422p"),
        ("-pix_fmt yuv444p10le -colorspace bt709 -c:v ffv1", (96, 64), "yuv444p10le"),
        ("-colorspace bt2020nc", (96, 64), "bt2020nc"),
        ("-c:v ffv1", (97, 63), "odd size"),
    ],
)
def test_other_formats_are_converted_as_ffmpeg_does_with_one_warning(tmp_path, flags, size, cause):
    video = encode(tmp_path / "a.mkv", flags, frames=3, size="{}x{}".format(*size))
    done = foveal("run", *echo(tmp_path), video, "--json")
    assert done.err.count(cause) == 1
    rgb = decode(video, "-sws_flags bicubic+accurate_rnd+full_chroma_int -pix_fmt rgb24")
    assert_same_frames(seen(done.lines), np.frombuffer(rgb, np.uint8).reshape(3, *size[::-1], 3))


@pytest.mark.parametrize("turn", [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0), (0, 1, 1, 0)])
def test_a_phones_video_is_turned_upright(tmp_path, turn):
    video = encode(tmp_path / "a.mp4", frames=2)
    data = bytearray(video.read_bytes())
    a, b, c, d = (value << 16 for value in turn)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    video.write_bytes(data)
    expected = through_raw(tmp_path, video, "i420:96x64" if a else "i420:64x96")
    assert_same_frames(seen(results(*echo(tmp_path), video)), expected)
    if b < 0:
        assert results(*echo(tmp_path), video, keys={"input.exif": False})[0]["width"] == 96


def test_the_size_may_change_within_a_stream(tmp_path):
    wide = encode(tmp_path / "wide.h264", frames=3)
    tall = encode(tmp_path / "tall.h264", frames=3, size="32x80")
    (tmp_path / "both.h264").write_bytes(wide.read_bytes() + tall.read_bytes())
    frames = seen(results(*echo(tmp_path), tmp_path / "both.h264"))
    assert_same_frames(frames[:3], through_raw(tmp_path, wide))
    assert_same_frames(frames[3:], through_raw(tmp_path, tall, "i420:32x80"))


def packets(video):
    """Where each frame starts in a file that stores it in one piece, in the order of decoding."""
    stream = ffmpeg("-i", video, "-map", "0:v", "-c", "copy", "-f", "data", "-")
    table = ffmpeg("-i", video, "-c", "copy", "-f", "framecrc", "-").decode().splitlines()
    sizes = [int(row.split(",")[4]) for row in table if not row.startswith("#")]
    data, starts = video.read_bytes(), [0]
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        starts.append(data.index(stream[end - size : end], starts[-1] + 1))
    return starts[1:]


def assert_good_frames_then_an_error(folder, videos, whole, at_least):
    done = foveal("run", *echo(folder), *videos, "--json")
    done.assert_refused(3, f"{len(videos)} failed")
    for video in videos:
        *good, last = (line for line in done.lines if line["source"] == str(video))
        assert (last["frame"], last["error"]["code"]) == (len(good), "bad-image"), video
        assert "cut off or damaged" in last["error"]["message"]
        assert at_least <= len(good) < len(whole), video
        assert_same_frames(seen(good), whole[: len(good)])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.mp4", FASTSTART),
        ("a.mkv", H264),
        ("a.ts", H264),
        ("hevc.ts", "-c:v libx265 -preset ultrafast -x265-params log-level=none:info=0"),
        ("a.avi", "-c:v mpeg4 -bf 2"),
        ("a.y4m", ""),
    ],
)
def test_a_cut_off_file_gives_its_good_frames_and_then_an_error(tmp_path, name, flags):
    video = encode(tmp_path / name, flags, frames=36)
    data = video.read_bytes()
    ends = [len(data) * percent // 100 | 1 for percent in (75, 80, 85, 90)]
    if video.suffix in (".mp4", ".mkv", ".avi"):
        # Between two frames, which leaves nothing half written. An AVI chunk has a head of 8 bytes.
        ends += [start - 8 * (video.suffix == ".avi") for start in packets(video)[20:23]]
    cuts = [video.with_stem(f"cut-{end}") for end in ends]
    for cut, end in zip(cuts, ends, strict=True):
        cut.write_bytes(data[:end])
    assert_good_frames_then_an_error(tmp_path, cuts, through_raw(tmp_path, video), at_least=11)


def test_no_frame_is_made_up_from_a_damaged_one(tmp_path):
    video = encode(tmp_path / "a.mp4", f"{FASTSTART} -qp 10", frames=24)
    starts = packets(video)
    spoilt = []
    # A key frame, a P frame that two B frames before it depend on, and a B frame.
    for index in (12, 13, 14):
        data = bytearray(video.read_bytes())
        data[starts[index] + 12 : starts[index + 1]] = bytes(starts[index + 1] - starts[index] - 12)
        spoilt.append(video.with_stem(f"spoilt-{index}"))
        spoilt[-1].write_bytes(data)
    assert_good_frames_then_an_error(tmp_path, spoilt, through_raw(tmp_path, video), at_least=12)


def test_damage_to_mpeg_4_part_2_is_an_error_on_any_threads(tmp_path):
    video = encode(tmp_path / "a.mp4", "-c:v mpeg4 -q:v 2 -movflags faststart", frames=24)
    starts, spoilt = packets(video), []
    for index in range(3, 20, 2):
        data = bytearray(video.read_bytes())
        data[starts[index] + 12 : starts[index + 1]] = bytes(starts[index + 1] - starts[index] - 12)
        spoilt.append(video.with_stem(f"spoilt-{index}"))
        spoilt[-1].write_bytes(data)
    assert foveal("run", *echo(tmp_path), *spoilt, "--threads", "4").status == 3


@pytest.mark.parametrize("name", ["a.avi", "a.ts"])
def test_a_frame_that_is_lost_whole_is_noticed(tmp_path, name):
    video = encode(tmp_path / name, "-c:v libx264 -bf 0 -g 12", frames=24)
    whole, data = through_raw(tmp_path, video), bytearray(video.read_bytes())
    # Where an AVI chunk starts, or a packet of the transport stream that starts a frame.
    head = b"00dc" if name == "a.avi" else b"\x47\x41\x00"
    start = [found.start() for found in re.finditer(head, data)][16]
    data[start : start + 3] = b"\x47\x1f\xff"
    video.write_bytes(data)
    assert_good_frames_then_an_error(tmp_path, [video], whole, at_least=12)


def test_a_recording_may_start_between_key_frames(tmp_path):
    video = encode(tmp_path / "a.h264", f"{H264} -aud 1", frames=24)
    delimiter = b"\0\0\0\1\x09"
    late = tmp_path / "late.h264"
    late.write_bytes(delimiter + video.read_bytes().split(delimiter, 5)[5])
    done = foveal("run", *echo(tmp_path), late, "--json")
    done.assert_refused(0, "before its first key frame")
    assert_same_frames(seen(done.lines), through_raw(tmp_path, video)[12:])


def test_a_file_that_gives_no_frames_has_its_error_and_the_rest_still_run(tmp_path):
    video = encode(tmp_path / "good.mp4", frames=3)
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes().partition(b"moov")[0][:-200])
    (tmp_path / "text.mkv").write_text("not a video")
    (tmp_path / "empty.mp4").touch()
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "sound.mp4")
    encode(tmp_path / "large.mp4", frames=1, size="640x480")
    causes = {
        "cut.mp4": "lacks its index",
        "text.mkv": "cannot be opened",
        "empty.mp4": "empty",
        "sound.mp4": "no video frames",
        "large.mp4": "input.max_megapixels",
        "absent.mp4": "No such file",
    }
    inputs = [*(tmp_path / name for name in causes), video]
    done = foveal("run", *echo(tmp_path), *inputs, "--json", keys={"input.max_megapixels": 0.1})
    assert (done.status, len(seen(done.lines))) == (3, 3)
    for line, cause in zip(done.lines, causes.values(), strict=False):
        assert cause in line["error"]["message"]


def test_a_file_never_leads_to_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        host = f"127.0.0.1:{server.getsockname()[1]}"
        playlist = tmp_path / "list.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{host}/a.ts\n#EXT-X-ENDLIST\n"
        )
        odd_name = encode(f"tcp:{host}.mp4", frames=2)
        done = foveal("run", *echo(tmp_path), playlist, odd_name, "--json")
        assert ["error" in line for line in done.lines] == [True, False, False]
        foveal("run", RECIPE, f"http://{host}/a.mp4").assert_refused(2, "must start with rtsp://")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_limits_and_saved_names(tmp_path):
    video = encode(tmp_path / "a.mp4")
    unnamed = shutil.copy(video, tmp_path / "a")
    image = save_noise(tmp_path / "a-000001.png")
    lines = results(RECIPE, video, image, unnamed, "--frames", "2", "--draw", tmp_path / "out")
    names = [line["drawing"].split("/")[-1].removesuffix(".png") for line in lines]
    assert names == ["a-000000", "a-000001", "a-000001-2", "a-2-000000", "a-2-000001"]
    assert len(results(RECIPE, video, "--seconds", "0.19")) == 5


def test_the_table_has_times_and_decoding_comes_out_of_the_thread_budget(tmp_path):
    done = foveal("run", RECIPE, encode(tmp_path / "a.mp4", frames=2), "--threads", "4")
    rows = [row.split() for row in done.out.splitlines()]
    assert rows[0][:2] == ["IMAGE", "TIME"]
    assert [f"{tmp_path}/a.mp4#1", "0.040"] in [row[:2] for row in rows]
    done.assert_refused(0, "2 frames", "3 threads and 1 to decode")


def test_mistakes_are_named(tmp_path):
    video = encode(tmp_path / "a.mp4", frames=1)
    done = foveal("run", RECIPE, video, env={"FOVEAL_FFMPEG": f"{tmp_path}/absent.so"})
    done.assert_refused(4, "absent.so", "FFmpeg", "foveal[video]")
    foveal("run", RECIPE, video, "--video-option", "speed").assert_refused(2, "KEY=VALUE")
    foveal("run", RECIPE, video, "--video-option", "sped=1").assert_refused(0, "no option 'sped'")
    foveal("run", RECIPE, "-", stdin=video.read_bytes()).assert_refused(3, "this is a video")


def test_doctor_loads_the_module_and_names_ffmpegs_release():
    [report] = foveal("doctor", "--json").lines
    [video] = [each for each in report["libraries"] if each["name"] == "video"]
    assert video["state"] == "loads"
    assert re.match(r"n?[4-9]\.", video["version"])


def test_profile_decodes_a_video_round_and_round(tmp_path):
    video = encode(tmp_path / "a.mp4", FASTSTART)
    model = echo(tmp_path)[:-2]
    [report] = foveal("profile", *model, video, "--frames", "30", "--json").lines
    assert report["frames"] == 30
    assert report["stages"]["read"]["mean"] > 0
    video.write_bytes(video.read_bytes()[:-5])
    foveal("profile", *model, video, "--frames", "30").assert_refused(3, "cut off")
