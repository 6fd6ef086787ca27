"""TensorRT's engines, on a stand-in that builds and caches them as ONNX Runtime's provider does."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpus import on_gpu
from harness import foveal, results, save_noise
from providers import gain_of, scaling_model

FIXED = [1, 3, 64, 64]
DYNAMIC = ["n", 3, "h", "w"]
KEYS = {
    "preprocess.divisor": 255,
    "preprocess.device": "cpu",
    "decode.type": "raw",
    "run.provider": ["tensorrt", "cuda"],
    "run.threads": 2,
}
LETTERBOX = {"preprocess.fit": "letterbox", "preprocess.size": 64, "preprocess.stride": 16}


class Box:
    """A GPU, a cache, and a model that is retrained under one name."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.model = folder / "best.onnx"
        sizes = [(100, 100), (100, 10), (20, 100), (200, 120)]
        self.images = [save_noise(folder / "in" / f"{i}.png", *s) for i, s in enumerate(sizes)]

    def train(self, gain=2, shape=FIXED, **options):
        scaling_model(self.model, gain, shape, **options)

    def options(self, keys=None, **env):
        logs = {"FOVEAL_CACHE": self.cache, "STAND_IN_BUILDS": self.folder / "builds"}
        return {"keys": KEYS | (keys or {}), "env": on_gpu(self.folder, **(logs | env))}

    def gain(self, keys=None, **env):
        return gain_of(self.model, self.images[0], **self.options(keys, **env))

    def run(self, keys=None, **env):
        return foveal("run", self.model, *self.images, "--json", **self.options(keys, **env))

    def take_builds(self):
        """When each engine since the last call was built: "load" or "run"."""
        log = self.folder / "builds"
        builds = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return builds

    def option(self, name):
        return re.search(rf"{name}=(\S+)", (self.folder / "log").read_text())[1]


@pytest.fixture
def box(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Box(tmp_path)


@pytest.mark.parametrize(
    ("keys", "root"),
    [
        ({}, "cache"),
        ({"run.options.trt_engine_cache_enable": True}, "cache"),
        (
            {
                "run.options.trt_engine_cache_enable": True,
                "run.options.trt_engine_cache_path": "a/b",
            },
            "a/b",
        ),
    ],
)
def test_a_retrained_model_runs_with_its_own_weights_and_each_is_built_once(box, keys, root):
    for gain, builds in [(2, ["load"]), (3, ["load"]), (2, []), (3, [])]:
        box.train(gain)
        assert (box.gain(keys), box.take_builds()) == (gain, builds)
    assert {file.parents[1] for file in box.folder.rglob("*.engine")} == {box.folder / root}


def test_streams_and_processes_that_start_together_share_one_build(box):
    box.train()
    options = box.options()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: results(box.model, *box.images, **options), range(3)))
    assert [len(lines) for lines in runs] == [4] * 3
    assert box.take_builds() == ["load"]


def test_other_options_and_a_tools_further_outputs_get_engines_of_their_own(box):
    box.train()
    box.gain()
    box.gain({"run.options.trt_fp16_enable": True})
    assert box.take_builds() == ["load"] * 2
    for layer in ("one", "brightest"):
        args = [box.images[0], "--layers", layer, "-o", box.folder / layer]
        done = foveal("dump", box.model, *args, **box.options())
        assert done.status == 0, done.err
        assert list((box.folder / layer).rglob(f"*{layer}*.npy"))


@pytest.mark.parametrize(("shape", "when"), [(FIXED, "load"), (DYNAMIC, "run")])
def test_an_engine_that_a_kill_has_cut_off_is_never_read(box, shape, when):
    box.train(shape=shape)
    # Two streams would each save an engine for the shapes that it happened to get.
    keys = {"preprocess.fit": "none", "run.streams": 1} if when == "run" else {}
    assert box.run(keys, STAND_IN_KILLED="1").status == -signal.SIGKILL
    assert len(list(box.cache.rglob("*.engine"))) == 1
    done = box.run(keys)
    assert (done.status, "cache" in done.err) == (0, False)
    assert set(box.take_builds()) == {when}
    assert (box.gain(keys), box.take_builds()) == (2, [])


def test_an_engine_that_tensorrt_no_longer_reads_is_built_again(box):
    box.train()
    box.gain()
    done = box.run(STAND_IN_TENSORRT="11")
    assert done.status == 0, done.err
    assert "compiling the model again" in done.err
    assert box.take_builds() == ["load"] * 2


def test_the_cache_follows_the_environment(box):
    box.train()
    env = {"FOVEAL_CACHE": "", "CACHE_DIRECTORY": "", "XDG_CACHE_HOME": "", "HOME": ""}
    for variable, value, root in [
        ("HOME", "home", "home/.cache/foveal"),
        ("XDG_CACHE_HOME", "xdg", "xdg/foveal"),
        ("CACHE_DIRECTORY", "unit:/second", "unit"),
        ("FOVEAL_CACHE", "own", "own"),
    ]:
        env[variable] = f"{box.folder}/{value}"
        box.gain(**env)
        assert len(list((box.folder / root).glob("tensorrt-*/*.engine"))) == 1


def test_a_cache_that_cannot_be_written_is_named_and_never_the_working_folder(box):
    box.train()
    done = box.run({"run.options.trt_engine_cache_enable": True}, FOVEAL_CACHE=box.model)
    assert (done.status, "set FOVEAL_CACHE" in done.err) == (0, True)
    stated = {"run.options.trt_engine_cache_path": str(box.model)}
    box.run(stated).assert_refused(2, "cannot write", "trt_engine_cache_path")
    assert box.run({"run.options.trt_engine_cache_enable": False}).status == 0
    assert not list(box.folder.rglob("*.engine"))
    box.run({"run.options.trt_dump_ep_context_model": 1}).assert_refused(2, "retrained")


def test_a_calibration_table_is_found_where_it_was_and_counts_for_the_engine(box):
    box.train()
    keys = {
        "run.options.trt_engine_cache_path": str(box.folder),
        "run.options.trt_int8_calibration_table_name": "table",
    }
    box.run(keys).assert_refused(2, str(box.folder / "table"))
    for text, builds in [("a", ["load"]), ("a", []), ("b", ["load"])]:
        (box.folder / "table").write_text(text)
        box.gain(keys)
        assert box.take_builds() == builds
    assert box.option("table_name") == str(box.folder / "table")


@pytest.mark.parametrize(
    ("shape", "metadata", "keys", "profile"),
    [
        (DYNAMIC, {}, LETTERBOX | {"run.batch": 4}, "1x3x16x16 4x3x64x64 4x3x64x64"),
        (["n", 3, 64, 48], {}, {"run.batch": 2}, "1x3x64x48 2x3x64x48 2x3x64x48"),
        ([1, "h", "w", 3], {}, {"preprocess.size": [48, 32]}, "1x32x48x3 1x32x48x3 1x32x48x3"),
        (
            DYNAMIC,
            {"author": "Ultralytics", "task": "detect", "imgsz": "[90, 128]", "stride": "32"},
            {},
            "1x3x32x32 1x3x96x128 1x3x96x128",
        ),
        (
            DYNAMIC,
            {},
            {
                "preprocess.fit": "short-side",
                "preprocess.short_side": 40,
                "preprocess.max_side": 70,
            },
            "1x3x1x1 1x3x40x40 1x3x70x70",
        ),
    ],
)
def test_one_engine_is_built_at_load_for_all_the_recipes_shapes(
    box, shape, metadata, keys, profile
):
    box.train(shape=shape, metadata=metadata)
    done = box.run(keys)
    assert (done.status, "TensorRT" in done.err) == (0, False), done.err
    assert box.take_builds() == ["load"]
    given = [box.option(f"trt_profile_{end}_shapes") for end in ("min", "opt", "max")]
    assert given == [f"image:{each}" for each in profile.split()]


def test_a_stated_profile_is_the_one_that_counts(box):
    box.train(shape=DYNAMIC)
    shapes = {"min": "1x3x8x8", "opt": "1x3x64x64", "max": "1x3x256x256"}
    keys = {f"run.options.trt_profile_{end}_shapes": f"image:{s}" for end, s in shapes.items()}
    done = box.run(keys | {"preprocess.fit": "none"})
    assert (done.status, "TensorRT" in done.err, box.take_builds()) == (0, False, ["load"])
    assert box.option("max_shapes") == "image:1x3x256x256"


@pytest.mark.parametrize(
    ("name", "keys", "env", "cause"),
    [
        ("image", {"preprocess.fit": "none"}, {}, "nothing bounds"),
        ("image:0", LETTERBOX, {}, "cannot name the input 'image:0'"),
        ("image", LETTERBOX, {"STAND_IN_PARTITIONED": "1"}, "no associated shape profiles"),
    ],
)
def test_with_no_profile_there_is_a_warning_and_later_engines_are_kept(box, name, keys, env, cause):
    box.train(shape=DYNAMIC, name=name)
    keys = keys | {"run.streams": 1}
    done = box.run(keys, **env)
    assert (done.status, cause in done.err) == (0, True), done.err
    assert set(box.take_builds()) == {"run"}
    assert (box.run(keys, **env).status, box.take_builds()) == (0, [])
