"""--raw under GenICam's names, beside the unpacking of the EMVA's Harvester."""

import numpy as np
import pytest
from harvesters.util.pfnc import Dictionary

import foveal as library
from harness import foveal

WIDTH, HEIGHT = 46, 6
PACKED = {"10p": 10, "12p": 12, "10Packed": 12, "12Packed": 12}
NAMES = {"Mono": "gray", "BayerRG": "bayer-rggb", "BayerBG": "bayer-bggr"}
NAMES |= {"BayerGR": "bayer-grbg", "BayerGB": "bayer-gbrg"}
KEYS = {"preprocess.fit": "none", "preprocess.keep_depth": True}


def convert(folder, data, raw, **env):
    (folder / "frame.raw").write_bytes(data.tobytes())
    arguments = [folder / "frame.raw", "--raw", raw, "-o", folder / "out.npy"]
    return foveal("preprocess", *arguments, keys=KEYS, env=env)


def tensor(folder, data, raw, **env):
    done = convert(folder, data, raw, **env)
    assert done.status == 0, done.err
    return np.load(folder / "out.npy")


def random_bytes(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def unpacked(name, data):
    return Dictionary.get_proxy(name).expand(data.ravel())


@pytest.mark.parametrize("packing", PACKED)
@pytest.mark.parametrize("family", NAMES)
def test_a_packed_frame_is_read_as_by_harvester(tmp_path, family, packing):
    data, size = random_bytes(WIDTH * HEIGHT * PACKED[packing] // 8), f"{WIDTH}x{HEIGHT}"
    samples = unpacked(family + packing, data)
    expected = tensor(tmp_path, samples, f"{NAMES[family]}{packing[:2]}:{size}")
    assert len(np.unique(expected)) > 200
    np.testing.assert_array_equal(
        tensor(tmp_path, samples, f"{family}{packing[:2]}:{size}"), expected
    )
    # The best SIMD target, and the baseline.
    for target in ("", "reference"):
        got = tensor(tmp_path, data, f"{family}{packing}:{size}", FOVEAL_SIMD=target)
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("packing", PACKED)
def test_each_row_starts_at_its_stride_and_a_cut_frame_is_refused(tmp_path, packing):
    rows, used = random_bytes(3, 41), (19 * PACKED[packing] + 7) // 8
    samples = unpacked(f"Mono{packing}", rows[:, :30]).reshape(3, -1)[:, :19]
    expected = tensor(tmp_path, samples, f"gray{packing[:2]}:19x3")
    raw, least = f"Mono{packing}:19x3:stride=41", rows.ravel()[: 82 + used]
    np.testing.assert_array_equal(tensor(tmp_path, least, raw), expected)
    convert(tmp_path, least[:-1], raw).assert_refused(3, "is cut off")
    convert(tmp_path, rows, f"Mono{packing}:19x3:stride={used - 1}").assert_refused(
        2, f"takes {used} bytes"
    )


def test_other_names(tmp_path):
    data = random_bytes(4, 4, 3)
    np.testing.assert_array_equal(library.ops.cvt_color(data, "BGR8", "rgb"), data[..., ::-1])
    convert(tmp_path, data, "Mono14p:4x4").assert_refused(2, "'mono14p' is no format")
    with pytest.raises(library.ArgumentError, match="unpack it first"):
        library.ops.cvt_color(data.ravel(), "Mono12p:8x4", "rgb")
