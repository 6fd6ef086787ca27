"""AscendCL's own layer dump and operator timing, against the stand-in. No NPU has run them."""

import json

import numpy as np
import pytest

import npus
from harness import foveal, save_noise

MUL, CAST = "Mul._head_Mul.2.5.1700", "Cast.trans_Cast_0.3.5.1701"
LIBRARIES = ["libascendcl.so", "split/lib64/libacl_mdl.so"]


def run(command, folder, *flags, library=LIBRARIES[0], **settings):
    board = npus.ascend(folder, library)
    images = [save_noise(folder / f"{i}.png", seed=i) for i in range(2)]
    env = board.env | {f"STAND_IN_{name}": str(value) for name, value in settings.items()}
    done = foveal(command, board.model, *images, "--json", *flags, keys=npus.RAW, env=env)
    assert "violation" not in done.err, done.err
    return done


def dump(folder, *flags, **settings):
    return run("dump", folder, "-o", folder / "out", *flags, **settings)


def layer_files(folder):
    return sorted(path.name for path in folder.glob("out/*/ascend/**/*"))


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_image_gets_the_runtimes_files(tmp_path, library):
    done = dump(tmp_path, "--layers", "*", library=library)
    assert done.status == 0, done.err
    told = json.loads(done.err.split("stand-in: dump ")[1].splitlines()[0])["dump"]
    assert (told["dump_list"], told["dump_mode"]) == ([{}], "output")
    assert layer_files(tmp_path) == [CAST, CAST, MUL, MUL]
    for image in done.lines[0]["images"]:
        seen = np.load(tmp_path / "out" / image["tensors"][0]["file"]).tobytes()
        written = [(tmp_path / "out" / file).read_bytes() for file in image["runtime_files"]]
        assert written == [seen, seen]


def test_layers_are_chosen_and_an_earlier_dump_is_replaced(tmp_path):
    for flags, left in [(["--layers", "/head/*"], MUL), (["--type", "cast"], CAST)]:
        assert dump(tmp_path, *flags).status == 0
        assert layer_files(tmp_path) == [left, left]
    dump(tmp_path, "--layers", "mistyped").assert_refused(2, "was chosen")
    assert layer_files(tmp_path) == [CAST, CAST]
    assert "stand-in: dump" not in dump(tmp_path).err
    assert list(tmp_path.glob("out/*/ascend")) == []


def test_a_dump_that_fails_leaves_nothing(tmp_path):
    dump(tmp_path, "--type", "Conv").assert_refused(2, "was chosen", CAST)
    failed = dump(tmp_path, "--layers", "*", aclmdlSetDump=100000, SKIP=1)
    failed.assert_refused(4, "cannot dump layers", "EP0003")
    assert list(tmp_path.glob("out/**/*")) == []


@pytest.mark.parametrize("library", LIBRARIES)
def test_operators_are_timed(tmp_path, library):
    done = run("profile", tmp_path, "--frames", "1", library=library, DURATION=100)
    times = [
        (one["type"], one["name"], one["count"], one["ms"]) for one in done.lines[0]["operators"]
    ]
    assert times == [("Cast", "trans_Cast_0", 1, 0.2), ("Mul", "/head/Mul", 1, 0.1)]


def test_a_profiler_that_counts_nanoseconds(tmp_path):
    done = run("profile", tmp_path, "--frames", "1", DURATION=5_000_000, BUSY_MS=15, WAKING_MS=15)
    assert [one["ms"] for one in done.lines[0]["types"]] == [10, 5]


def test_a_profiler_that_refuses_is_a_warning(tmp_path):
    done = run("profile", tmp_path, "--frames", "1", aclprofModelSubscribe=500005)
    assert (done.status, done.lines[0]["types"]) == (0, [])
    assert "could not be timed" in done.err
    assert "500005" in done.err
