"""External delegates: a stand-in for each maker's, inside a real TFLite runtime."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import BIN, DATA, foveal, needs_data, noise, save_noise
from tflite_models import chain, load

STAND_IN = BIN.parent / "lib" / "libstand_in_delegate.so"
FILES = {
    "vx": "libvx_delegate.so",
    "ethosu": "libethosu_delegate.so",
    "neutron": "libneutron_delegate.so",
    "tidl": "libtidl_tfl_delegate.so",
    "teflon": "libteflon.so",
}
VX_CACHE = {"allowed_cache_mode": True}
SPLIT = ["NEG", "LOGISTIC", "NEG", "NEG", "NEG"]


class Board:
    """A folder of delegates, and what happened to them."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "events.txt"

    def install(self, name):
        (self.folder / FILES[name]).symlink_to(STAND_IN)

    def run(self, kinds=SPLIT, images=1, fault="", fallback="", env=None, **keys):
        chain(*kinds).save(self.folder / "m.tflite")
        recipe = self.folder / "recipe.toml"
        recipe.write_text(f'preset="tflite"\nmodel.path="m.tflite"\ndecode.type="raw"\n{fallback}')
        frames = [save_noise(self.folder / "in" / f"{i}.png", 8, 8) for i in range(images)]
        options = {f"options.{key}": value for key, value in keys.pop("options", {}).items()}
        keys = {f"run.{key}": value for key, value in {"warmup": 0, **keys, **options}.items()}
        env = {
            "LD_LIBRARY_PATH": self.folder,
            "STAND_IN_LOG": self.log,
            "STAND_IN_FAULT": fault,
            "FOVEAL_CACHE": self.folder / "cache",
            **(env or {}),
        }
        return foveal("run", recipe, *frames, "-o", self.folder, "--json", keys=keys, env=env)

    @property
    def events(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


def assert_ran_split_on_the_npu(done):
    assert done.status == 0, done.err
    expected = -1 / (1 + np.exp(noise(8, 8)[None] / 127.5 - 1))
    for line in done.lines:
        assert (line["backend"], line["device"]) == ("tflite", "npu")
        assert_allclose(np.load(line["outputs"][0]["file"]), expected, atol=1e-6)


def test_a_delegate_by_path_gets_its_options_and_computes_its_partitions(board):
    done = board.run(provider=str(STAND_IN), device="npu", options={"fast": True, "level": 3})
    assert_ran_split_on_the_npu(done)
    assert board.events == ["create fast=true level=3", "invoke", "invoke", "destroy"]


@pytest.mark.parametrize("name", FILES)
def test_a_delegate_by_name_and_by_the_device_alone(board, name):
    (board.folder / "node").touch()
    options = {
        "ethosu": {"device_name": str(board.folder / "node")},
        "tidl": {"artifacts_folder": "artifacts"},
    }.get(name, {})
    board.run(provider=name, options=options).assert_refused(4, FILES[name])
    board.install(name)
    assert_ran_split_on_the_npu(board.run(provider=name, options=options))
    assert_ran_split_on_the_npu(board.run(device="npu", options=options))


def test_each_stream_has_a_delegate_of_its_own(board):
    board.install("vx")
    assert_ran_split_on_the_npu(board.run(images=6, device="npu:1", threads=2, streams=2))
    assert sorted(board.events) == ["create device_id=1"] * 2 + ["destroy"] * 2 + ["invoke"] * 12


def assert_negated(done, times):
    assert done.status == 0, done.err
    for line in done.lines:
        expected = (-1) ** times * (noise(8, 8)[None] / 127.5 - 1)
        assert_allclose(np.load(line["outputs"][0]["file"]), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "stated", "files"),
    [
        ("vx", "line3.nb", "line3.nb.d/vx-*/model.nb"),
        ("vx", "", "cache/vx-*/model.nb"),
        ("ethosu", "compiled", "compiled/ethosu-*/0"),
    ],
)
def test_a_changed_model_never_runs_from_the_cache_of_the_old_one(board, name, stated, files):
    board.install(name)
    (board.folder / "compiled").mkdir()
    (board.folder / "node").touch()
    options = dict(VX_CACHE) if name == "vx" else {"device_name": str(board.folder / "node")}
    options |= {"cache_file_path": str(board.folder / stated)} if stated else {}
    for times in (1, 2, 1, 2):
        done = board.run(["NEG"] * times, images=4, provider=name, threads=2, options=options)
        assert_negated(done, times)
        assert "warning" not in done.err
    assert board.events.count("compile") == 2
    assert sorted(file.read_text() for file in board.folder.glob(files)) == ["1", "2"]


def test_the_vx_cache_is_never_left_empty_nor_read_when_damaged(board):
    board.install("vx")
    run = partial(board.run, ["NEG"], provider="vx", options=VX_CACHE)
    assert run(fault="invoke").status == 4
    assert not list(board.folder.rglob("*.nb"))
    assert_negated(run(), 1)
    [file] = board.folder.rglob("*.nb")
    for damage in ("", "2"):
        file.write_text(damage)
        assert_negated(run(), 1)


def test_the_vx_cache_is_refused_for_a_model_in_several_partitions(board):
    board.install("vx")
    board.run(provider="vx", options=VX_CACHE).assert_refused(2, "2 partitions", "allowed_cache")
    assert not list(board.folder.rglob("*.nb"))


def test_the_vx_cache_is_refused_for_a_second_shape(board):
    board.install("vx")
    model = chain("NEG", shape=(1, -1, -1, 3)).save(board.folder / "any.tflite")
    keys = {"run.provider": "vx", "run.options.allowed_cache_mode": True, "decode.type": "raw"}
    env = {"LD_LIBRARY_PATH": board.folder, "FOVEAL_CACHE": board.folder}
    job = [model, save_noise(board.folder / "in.png"), "--preset", "tflite"]
    foveal("run", *job, keys=keys, env=env).assert_refused(2, "[1,224,224,3]", "allowed_cache_mode")


def test_tidl_with_no_shared_runtime_says_what_tis_sdk_needs(board):
    board.install("tidl")
    env = {"FOVEAL_TFLITE": board.folder / "libtensorflow-lite.so"}
    done = board.run(provider="tidl", options={"artifacts_folder": "a"}, env=env)
    done.assert_refused(4, "only a static one", "TIDL 11.02.16")


def test_placement_is_by_the_files_own_nodes(tmp_path):
    model = chain(*SPLIT).save(tmp_path / "m.tflite")
    nodes, _ = load(model, device="gpu", provider=STAND_IN)
    taken = [f"{index} NEG {STAND_IN.name} gpu" for index in (0, 2, 3, 4)]
    assert nodes == [taken[0], "1 LOGISTIC xnnpack cpu", *taken[1:]]


def test_what_is_absent_is_named(board):
    board.run(device="npu").assert_refused(4, *FILES.values())
    board.run(provider="./libabsent.so").assert_refused(4, "libabsent.so")
    board.run(provider="libm.so.6").assert_refused(4, "tflite_plugin_create_delegate")
    board.run(provider="vy").assert_refused(4, "'vy'", "vx, ethosu")
    board.install("ethosu")
    board.run(device="npu:77").assert_refused(4, "/dev/ethosu77")
    board.install("teflon")
    board.run(provider="teflon", device="npu:1").assert_refused(4, "device number 1")


def test_what_is_unknown_or_contradictory_is_asked_for(board):
    board.run(provider=str(STAND_IN)).assert_refused(2, "set run.device")
    board.install("tidl")
    board.run(provider="tidl").assert_refused(2, "run.options.artifacts_folder")
    board.run(provider="tidl", device="cpu").assert_refused(2, "runs on an NPU")


def test_a_delegates_failures_are_never_a_run_on_the_cpu(board):
    board.install("vx")
    board.run(["ABS"], provider="vx").assert_refused(4, "vx runs none of the model's operators")
    board.run(provider="vx", options={"turbo": 1}).assert_refused(4, "unknown option turbo")
    board.run(provider="vx", fault="create").assert_refused(4, "vx did not start")
    board.run(provider="vx", fault="prepare").assert_refused(4, "to the delegate vx")
    done = board.run(provider="vx", fault="invoke")
    assert done.status == 4
    assert "StandInDelegate" in done.out + done.err


def test_a_fallback_warns_and_says_what_ran(board):
    board.install("vx")
    fallback = '[[fallback]]\nrun.device="cpu"'
    done = board.run(["ABS"], fallback=fallback, provider="vx", options={"device_id": 0})
    assert (done.status, done.lines[0]["device"]) == (0, "cpu")
    assert "vx runs none" in done.err


def test_a_compiled_model_brings_its_own_delegate_and_no_other(board):
    compiled = ["ethos-u", *SPLIT[1:]]
    board.install("vx")
    board.run(compiled).assert_refused(4, "compiled for the Ethos-U", FILES["ethosu"])
    board.install("ethosu")
    for keys in [{"device": "cpu"}, {"provider": "vx"}, {"backend": "litert"}]:
        board.run(compiled, **keys).assert_refused(4, "compiled for the Ethos-U")
    node = board.folder / "node"
    node.touch()
    assert_ran_split_on_the_npu(board.run(compiled, options={"device_name": str(node)}))
    assert board.events[0] == f"create device_name={node}"


@needs_data
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("qat_pruning_model_vela", ["Ethos-U", "libethosu_delegate.so"]),
        ("mobilenet_v1_0.25_128_quant_edgetpu", ["Edge TPU", "libedgetpu.so.1"]),
    ],
)
def test_real_compiled_models_are_named(name, words):
    model = DATA / "models" / "npu" / f"{name}.tflite"
    foveal("run", model, DATA / "photos/pets.jpg", "--preset", "tflite").assert_refused(4, *words)
