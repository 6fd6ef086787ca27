"""One verdict for each part, over all the frames that saw it."""

import io
import json
from collections import Counter

import numpy as np
import pytest
import zxingcpp
from PIL import Image

import foveal as library
from belts import HEIGHT, WIDTH, Belt, Piece, render, save_grader, write_recipe
from harness import constant_model, foveal, results
from servers import Server
from videos import decode, ffmpeg, needs_video

LINE = """
[[then]]
name = "grade"
recipe = "grader.toml"
on = ["part"]
verdict.accept = ["good"]
[[count]]
name = "gate"
line = [[200, 0], [200, 128]]
[track]
classes = ["part"]
"""
WAY = range(10, 500, 20)


def save_video(path, frames, rate, kept):
    """Those that are not `kept` leave gaps in its times."""
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{WIDTH}x{HEIGHT}", "-r", rate, "-i", "-"]
    lost = "+".join(["0", *(f"eq(n,{i})" for i in np.flatnonzero(~kept))])
    coding = f"-vf select='not({lost})' -fps_mode vfr -c:v ffv1 -pix_fmt yuv420p".split()
    ffmpeg(*raw, *coding, path, stdin=b"".join(frame.tobytes() for frame in frames))
    return path


def parts_in(lines):
    return [part for line in lines for part in line.get("parts", [])]


@needs_video
@pytest.mark.parametrize(("rate", "dropped"), [(25, 0), (25, 0.1), (5, 0), (5, 0.1)])
def test_a_belt_of_200_parts_is_counted_exactly_with_one_right_verdict_each(
    tmp_path, rate, dropped
):
    belt = Belt(200)
    count = int(belt.seconds * rate)
    # Never two in a row, so that each flaw shows in some frame.
    kept = np.ones(count, bool)
    kept[
        np.random.default_rng(1).choice(range(10, count, 4), int(dropped * count), replace=False)
    ] = False
    video = save_video(
        tmp_path / "belt.mkv", [belt.frame(i / rate) for i in range(count)], rate, kept
    )
    done = foveal(
        "run",
        write_recipe(tmp_path, LINE),
        video,
        "--json",
        keys={"rejects.folder": str(tmp_path / "ng")},
    )
    *frames, end = done.lines
    assert (done.status, len(frames), end["parts"]) == (0, kept.sum(), [])
    assert end["counts"] == {"gate": {"in": 200, "out": 0}}
    seen = {
        (one["track"], belt.index_at(line["time"], one["box"]))
        for line in frames
        for one in line["detections"]
        if "track" in one
    }
    index_of = dict(seen)
    assert len(seen) == len(index_of) == len(set(index_of.values())) == 200
    verdicts = sorted((index_of[part["track"]], part["verdict"]) for part in parts_in(frames))
    assert verdicts == [
        (i, "OK" if kind == "good" else "NG") for i, (*_, kind) in enumerate(belt.parts)
    ]
    bad = sum(kind != "good" for *_, kind in belt.parts)
    assert f"200 parts, {200 - bad} OK, {bad} NG; gate: 200 in, 0 out" in done.err
    saved = {part["reject"]["file"] for part in parts_in(frames) if part["verdict"] == "NG"}
    assert {path.name for path in (tmp_path / "ng").glob("*.png")} == saved


def passing(folder, frames, **track):
    """The parts of a run over these frames. None is a frame that is lost."""
    pipeline, parts = library.Pipeline(write_recipe(folder, LINE), track=track), []
    for frame in frames:
        if frame is None:
            with pytest.raises(library.ImageError):
                pipeline(b"cut off")
        else:
            parts += pipeline(frame, "rgb").parts
    return [(part.verdict.ok, *part.verdict.reasons) for part in parts + pipeline.finish()]


def test_one_frame_with_a_fault_is_enough_unless_a_share_is_allowed(tmp_path):
    frames = [render(Piece(x, has_flaw=x == 210)) for x in WAY]
    assert passing(tmp_path, frames) == [(False, "flaw: 1 found, expected none")]
    assert passing(tmp_path, frames, max_ng_share=0.1) == [(True,)]


def test_a_fault_counts_in_a_frame_that_missed_its_part(tmp_path):
    frames = [render(Piece(x, has_flaw=x == 210, has_hub=x != 210)) for x in WAY]
    assert passing(tmp_path, frames) == [(False, "flaw: 1 found, expected none")]


def test_a_later_result_counts_where_the_edge_cuts_only_a_box_on_a_whole_part(tmp_path):
    head = np.zeros((1, 6, 84), np.float32)
    head[0, :, :2] = np.transpose([[32, 32, 20, 50, 0.9, 0], [32, 10, 8, 20, 0, 0.9]])
    save_grader(tmp_path)
    later = {
        "name": "grade",
        "recipe": tmp_path / "grader.toml",
        "on": ["spot"],
        "verdict": {"accept": ["good"]},
    }
    keys = {"labels": ["part", "spot"], "fit": "stretch", "type": "yolo", "then": [later]}
    keys["track"] = {"classes": ["part"], "allow_unfinished": True, "allow_inside": True}
    keys["verdict"] = {"classes": {"spot": {"count": "any"}}}
    pipeline = library.Pipeline(constant_model(tmp_path, 64, out=head), **keys)
    for colour in ("good", "rusty"):
        for _ in range(3):
            pipeline(render(Piece(200, 20, colour)), "rgb")
        assert [part.verdict.ok for part in pipeline.finish()] == [colour == "good"]


def test_a_neighbours_fault_is_its_own(tmp_path):
    frames = [render(Piece(x, has_flaw=True), Piece(x - 48)) for x in WAY]
    assert [part[0] for part in passing(tmp_path, frames)] == [False, True]


@pytest.mark.parametrize(
    "lost", [None, np.zeros((HEIGHT, WIDTH, 3), np.uint8)], ids=["unread", "dark"]
)
def test_a_part_in_view_during_lost_frames_is_not_ok(tmp_path, lost):
    frames = [lost if x == 210 else render(Piece(x)) for x in WAY] + [render(Piece(x)) for x in WAY]
    assert passing(tmp_path, frames) == [
        (False, "1 frame could not be judged while it was in view"),
        (True,),
    ]
    assert passing(tmp_path, frames, max_lost_frames=1) == [(True,), (True,)]


def test_a_part_in_view_at_the_end_is_not_ok(tmp_path):
    frames = [render(Piece(x)) for x in WAY[:10]]
    assert passing(tmp_path, frames) == [(False, "it was still in view when its source ended")]
    assert passing(tmp_path, frames, allow_unfinished=True) == [(True,)]


@pytest.mark.parametrize(
    ("unseen", "words"), [(range(200), "appeared"), (range(200, 500), "vanished")]
)
def test_a_part_that_was_followed_only_part_of_its_way_is_not_ok(tmp_path, unseen, words):
    frames = [render(Piece(x, has_hub=x not in unseen)) for x in WAY]
    [(is_ok, reason)] = passing(tmp_path, frames)
    assert (is_ok, reason.startswith(f"it {words} well inside the view")) == (False, True)
    assert passing(tmp_path, frames, allow_inside=True) == [(True,)]


@pytest.mark.parametrize(
    "way",
    [
        [10, 26, 42, *[60] * 20, *range(60, 500, 16)],
        [*range(10, 200, 40), *[210] * 10, *range(210, 600, 40)],
        [*range(10, 300, 20), *range(300, -100, -20)],
        [30, *[60] * 20, 120, 180, 240, *[300] * 20, *range(360, 600, 60)],
    ],
    ids=["starts", "stops", "turns back", "leaps"],
)
def test_a_lone_part_has_one_verdict_when_its_speed_jumps(tmp_path, way):
    assert passing(tmp_path, [render(Piece(x)) for x in way]) == [(True,)]


def test_a_fault_counts_that_showed_just_before_its_part_was_found(tmp_path):
    frames = [render(Piece(x, has_flaw=x == 50, has_hub=x > 50)) for x in WAY]
    assert passing(tmp_path, frames) == [(False, "flaw: 1 found, expected none")]


def test_a_bad_part_is_reported_however_weak_its_box(tmp_path):
    frames = [render(Piece(x, has_flaw=True)) for x in WAY]
    assert passing(tmp_path, frames, start_score=0.999) == [(False, "flaw: 1 found, expected none")]


def test_no_piece_of_a_way_passes_when_time_breaks(tmp_path):
    zone = '[[count]]\nname = "bay"\nzone = [[100, 9], [300, 9], [300, 120], [100, 120]]\n'
    pipeline = library.Pipeline(write_recipe(tmp_path, zone + LINE), track={"allow_inside": True})
    answers = [pipeline(render(Piece(x)), "rgb", time=x / 500 + 3 * (x > 200)) for x in WAY]
    assert [part.verdict.ok for answer in answers for part in answer.parts] == [False, False]
    assert answers[-1].counts["bay"].in_ == answers[-1].counts["bay"].out


@pytest.mark.parametrize(
    ("times", "words"), [([np.nan], "cannot be nan"), ([1, 1, 1], "finer times")]
)
def test_a_wrong_time_costs_only_its_frame(tmp_path, times, words):
    pipeline = library.Pipeline(write_recipe(tmp_path, LINE))
    for time in times[:-1]:
        pipeline(render(), "rgb", time=time)
    with pytest.raises(library.ArgumentError, match=words):
        pipeline(render(), "rgb", time=times[-1])
    assert pipeline(render(), "rgb").verdict.ok


def test_a_batch_that_fails_loses_no_part(tmp_path):
    pipeline = library.Pipeline(write_recipe(tmp_path, LINE))
    with pytest.raises(library.RecipeError, match="outside the 50x50 frame"):
        pipeline.batch([*(render(Piece(x, has_flaw=True)) for x in WAY), render()[:50, :50]], "rgb")
    assert [part.verdict.ok for part in pipeline.finish()] == [False]


def test_a_part_that_was_never_whole_is_not_ok(tmp_path):
    frames = [render(Piece(x, y=18)) for x in WAY]
    assert passing(tmp_path, frames) == [(False, "it was never wholly in view")]
    assert passing(tmp_path, frames, allow_cut=True) == [(True,)]


def test_a_bad_part_that_shows_only_once_is_still_reported(tmp_path):
    [(is_ok, *reasons)] = passing(tmp_path, [render(Piece(200, colour="rusty")), *[render()] * 3])
    assert (is_ok, reasons[-1]) == (False, "it was seen too briefly to be tracked")


def test_an_engine_keeps_its_sources_apart_and_saves_each_bad_parts_worst_frame(tmp_path):
    flawed = {x: render(Piece(x, has_flaw=x in (10, 210))) for x in WAY}
    with library.Engine(
        write_recipe(tmp_path, LINE), rejects={"folder": tmp_path / "ng"}
    ) as engine:
        answers = {"top": [], "side": []}
        for x in WAY:
            answers["top"].append(engine.submit(flawed[x], "rgb", source="top"))
            answers["side"].append(engine.submit(render(Piece(400 - x / 2)), "rgb", source="side"))
        [unfinished] = engine.finish()
    top, side = ([answer.result() for answer in own] for own in answers.values())
    assert [(last.counts["gate"].in_, last.counts["gate"].out) for last in (top[-1], side[-1])] == [
        (1, 0),
        (0, 1),
    ]
    [part] = [part for result in top + side for part in result.parts]
    assert (part.track, part.verdict.ok, unfinished.track, unfinished.reject.saved) == (
        1,
        False,
        1,
        True,
    )
    np.testing.assert_array_equal(Image.open(tmp_path / "ng" / part.reject.file), flawed[210])
    noted = json.loads((tmp_path / "ng" / part.reject.file).with_suffix(".json").read_text())
    assert (noted["source"], noted["frame"], noted["parts"][0]["track"]) == ("top", 10, 1)
    assert len(list((tmp_path / "ng").glob("*.png"))) == 2


def png_of(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_the_server_follows_each_camera(tmp_path):
    with Server(write_recipe(tmp_path, LINE)) as server:
        lines = [
            server.ask(f"/run?camera=a&time={x / 500}", png_of(render(Piece(x)))).json for x in WAY
        ]
        assert [part["verdict"] for part in parts_in(lines)] == ["OK"]
        for camera in "bbcc":
            assert (
                server.ask(f"/run?camera={camera}", png_of(render(Piece(99)))).json["counts"][
                    "gate"
                ]["in"]
                == 0
            )
        assert [part["verdict"] for part in server.ask("/run?camera=b&end", b"").json["parts"]] == [
            "NG"
        ]
        assert [server.metric("foveal_parts_total", verdict=word) for word in ("OK", "NG")] == [
            1,
            1,
        ]
    assert server.said("still in view when its source ended") == 1
    assert server.said("3 parts, 1 OK, 2 NG")


def test_a_request_that_is_refused_is_a_lost_frame(tmp_path):
    with Server(write_recipe(tmp_path, LINE)) as server:
        replies = [
            server.ask("/run?camera=a" + "&draw=x" * (x == 210), png_of(render(Piece(x))))
            for x in WAY
        ]
        [part] = parts_in(reply.json for reply in replies)
        assert part["reasons"] == ["1 frame could not be judged while it was in view"]
        assert server.ask("/run?camera=a&end", b"").json["source"] == "a"
        server.ask("/v2/models/belt/infer?time=1", b"{}").assert_refused(400, "only for /run")


def test_a_folder_is_one_source_and_the_table_shows_its_parts(tmp_path):
    for name, way in {"a": WAY, "b": WAY[:5]}.items():
        (tmp_path / name).mkdir()
        for x in way:
            Image.fromarray(render(Piece(x, has_flaw=name == "a"))).save(
                tmp_path / name / f"{x:03}.png"
            )
    recipe = write_recipe(tmp_path, LINE)
    lines = results(recipe, tmp_path)
    assert [line["counts"]["gate"]["in"] for line in lines if "end" in line] == [1, 0]
    table = " ".join(foveal("run", recipe, tmp_path / "a").out.split())
    assert "(part) #1 part is NG, seen in 20 frames because flaw: 1 found" in table
    foveal("run", recipe, tmp_path / "a", "--resume", tmp_path / "j").assert_refused(2, "[track]")


@needs_video
def test_video_in_and_out(tmp_path):
    kept = np.arange(len(WAY)) % 7 != 3
    video = save_video(tmp_path / "in.mkv", [render(Piece(x)) for x in WAY], 25, kept)
    recipe = write_recipe(tmp_path, LINE)
    *lines, _ = results(recipe, video, "--draw", tmp_path / "new" / "out.mp4")

    pipeline, frames = library.Pipeline(recipe), list(library.Video(video))
    assert [(frame.number, frame.time) for frame in frames] == [
        (line["frame"], pytest.approx(line["time"])) for line in lines
    ]
    answers = [pipeline(frame) for frame in frames]
    for key in ("detections", "parts", "counts"):
        assert [answer.to_dict()[key] for answer in answers] == [line[key] for line in lines]

    written = list(library.Video(tmp_path / "new" / "out.mp4"))
    assert [frame.time for frame in written] == pytest.approx([frame.time for frame in frames])
    assert len(decode(tmp_path / "new" / "out.mp4")) == len(frames) * WIDTH * HEIGHT * 3 // 2
    for frame, drawn, answer in zip(frames, written, answers):
        errors = [
            np.abs(np.int16(drawn.rgb()) - other).mean() for other in (answer.draw(), frame.rgb())
        ]
        assert errors[0] < min(6, errors[1])
    foveal("run", recipe, video, "--draw", video).assert_refused(2, "in.mkv")
    with pytest.raises(library.ImageError, match="no video"):
        library.Video(recipe)
    with pytest.raises(FileNotFoundError):
        next(library.Video(tmp_path / "absent.mp4"))


def test_a_code_needs_reading_in_only_one_frame(tmp_path):
    code = np.asarray(zxingcpp.create_barcode("A7", zxingcpp.DataMatrix).to_image(scale=2))

    def labelled(x, is_sharp):
        frame = render(Piece(x))
        if is_sharp:
            frame[66 : 66 + len(code), x - 23 : x - 23 + len(code)] = code[..., None]
        return frame

    rules = '[codes]\n[track]\nclasses = ["part"]\n[verdict]\ncode_text = "A7"'
    pipeline, verdicts = library.Pipeline(write_recipe(tmp_path, rules)), Counter()
    for sharp_at in (210, None):
        for x in WAY:
            verdicts.update(
                (part.verdict.ok, *(one.text for one in part.codes))
                for part in pipeline(labelled(x, x == sharp_at), "rgb").parts
            )
    assert verdicts == {(True, "A7"): 1, (False,): 1}
