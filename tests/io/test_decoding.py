"""Compares decoded pixels with Pillow's and OpenCV's."""

import io
import struct
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from harness import BIN, DATA

FORMATS = DATA / "formats"
REAL_FILES = sorted(path for path in FORMATS.rglob("*") if path.is_file())
REFUSED = {
    "anim.webp": "more than one image",
    "multipage.tiff": "more than one image",
    "monkey12.jpg": "12-bit JPEG",
    "testorig12.jpg": "12-bit JPEG",
    "rgb32f_bw.tiff": "floating-point TIFF",
    "rgb32f_color.tiff": "floating-point TIFF",
}
# Pillow misreads the first and refuses the second. BMP Suite has the same pictures in plain files.
TWINS = {"pal4rle.bmp": "pal4.bmp", "rgb32bf.bmp": "rgb24.bmp"}


class RefusedError(Exception):
    pass


@pytest.fixture
def decode(tmp_path):
    def run(data, *flags):
        source, output = tmp_path / "input", tmp_path / "output.npy"
        source.write_bytes(data)
        command = [BIN / "decode_to_npy", source, output, *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert all(line.startswith("foveal: warning") for line in done.stderr.splitlines())
        if done.returncode == 3:
            raise RefusedError(done.stdout)
        assert done.returncode == 0
        return np.load(output)

    return run


def pillow(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def opencv(data, flags=cv2.IMREAD_COLOR_RGB):
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags)


def assert_same(ours, rgb):
    assert ours.shape[:2] == rgb.shape[:2]
    np.testing.assert_array_equal(np.broadcast_to(ours, rgb.shape), rgb)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def picture(mode):
    rgba = Image.fromarray(noise(37, 83, 4))
    if mode == "CMYK":
        return Image.frombytes(mode, rgba.size, rgba.tobytes())
    return rgba.convert(mode) if "A" in mode else rgba.convert("RGB").convert(mode)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, *, tile=None, planar=False, order="<", tags=None):
    """An uncompressed TIFF in the layouts that Pillow does not write."""
    height, width, channels = pixels.shape
    pixels = pixels.astype(pixels.dtype.newbyteorder(order))
    if tile:
        pixels = np.pad(pixels, [(0, -height % tile), (0, -width % tile), (0, 0)])
    blocks = [
        plane[y : y + (tile or 5), x : x + (tile or width)].tobytes()
        for plane in (np.moveaxis(pixels, 2, 0) if planar else [pixels])
        for y in range(0, height, tile or 5)
        for x in range(0, width, tile or width)
    ]
    sizes = [len(block) for block in blocks]
    offsets = [8 + sum(sizes[:i]) for i in range(len(sizes))]
    fields = {256: [width], 257: [height], 258: [8 * pixels.itemsize] * channels, 259: [1]}
    fields |= {262: [2 if channels > 2 else 1], 277: [channels], 284: [2 if planar else 1]}
    if tile:
        fields |= {322: [tile], 323: [tile], 324: offsets, 325: sizes}
    else:
        fields |= {273: offsets, 278: [5], 279: sizes}
    fields |= tags or {}
    body, directory = b"".join(blocks), struct.pack(f"{order}H", len(fields))
    for tag, values in sorted(fields.items()):
        packed = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) > 1:
            body, packed = body + packed, struct.pack(f"{order}I", 8 + len(body))
        directory += struct.pack(f"{order}HHI", tag, 4, len(values)) + packed
    mark = b"II" if order == "<" else b"MM"
    return mark + struct.pack(f"{order}HI", 42, 8 + len(body)) + body + directory + bytes(4)


@pytest.mark.skipif(not REAL_FILES, reason="no test data; set FOVEAL_TEST_DATA")
@pytest.mark.parametrize("path", REAL_FILES, ids=lambda path: path.name)
def test_real_file(decode, path):
    data = path.read_bytes()
    if path.name in REFUSED or path.match("pngsuite/x*"):
        with pytest.raises(RefusedError, match=REFUSED.get(path.name, "PNG")):
            decode(data)
        return
    if path.name in TWINS:
        assert_same(decode(data), pillow(path.with_name(TWINS[path.name]).read_bytes()))
        return
    stored = opencv(data, cv2.IMREAD_UNCHANGED)
    is_deep = stored is not None and stored.dtype == np.uint16
    assert_same(decode(data), opencv(data) if is_deep else pillow(data))


GENERATED = [
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    *[("PNG", "P", {"bits": bits, "transparency": 1}) for bits in (1, 2, 4)],
    *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
    *[
        ("JPEG", mode, {"progressive": progressive, "subsampling": subsampling})
        for mode in ("L", "RGB", "CMYK")
        for progressive in (False, True)
        for subsampling in (0, 1, 2)
    ],
    ("JPEG", "RGB", {"keep_rgb": True}),
    ("JPEG", "RGB", {"restart_marker_blocks": 2}),
    *[("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (False, True)],
    *[
        ("TIFF", mode, {"compression": compression, "strip_size": 1000})
        for mode in ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK")
        for compression in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits")
    ],
    *[("TIFF", mode, {"compression": "jpeg"}) for mode in ("L", "RGB", "YCbCr", "CMYK")],
    *[("TIFF", "1", {"compression": fax}) for fax in ("group3", "group4", "tiff_ccitt")],
    ("TIFF", "YCbCr", {"compression": "tiff_lzw"}),
    ("TIFF", "RGB", {"big_tiff": True}),
    ("TIFF", "L", {"tiffinfo": {262: 0}}),
]


@pytest.mark.parametrize(("kind", "mode", "options"), GENERATED)
def test_every_mode_that_pillow_writes(decode, kind, mode, options):
    data = saved(picture(mode), kind, **options)
    ours = decode(data)
    assert_same(ours, pillow(data))
    assert ours.shape[2] == 1 or mode not in ("1", "L", "LA")


@pytest.mark.parametrize("tile", [None, 16])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_tiff_layouts(decode, tile, planar, order):
    layout = {"tile": tile, "planar": planar, "order": order}
    assert_same(decode(tiff(noise(37, 83, 3), **layout)), noise(37, 83, 3))
    deep = noise(37, 83, 3, dtype=np.uint16)
    assert_same(decode(tiff(deep, **layout)), opencv(tiff(deep)))


def test_tiff_with_premultiplied_alpha(decode):
    data = tiff(noise(37, 83, 4), tags={338: [1]})
    assert_same(decode(data), pillow(data))


@pytest.mark.parametrize(("bits", "photometric"), [(2, 0), (2, 1), (4, 0), (4, 1)])
def test_tiff_of_few_bits(decode, bits, photometric):
    data = tiff(noise(9, 6, 1), tags={256: [48 // bits], 258: [bits], 262: [photometric]})
    assert_same(decode(data), pillow(data))


def test_tiff_of_12_bits_keeps_its_high_8(decode):
    data = tiff(noise(9, 6, 1), tags={256: [4], 258: [12]})
    stored = np.asarray(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(decode(data, "--keep-depth")[..., 0], stored)
    np.testing.assert_array_equal(decode(data)[..., 0], stored >> 4)


@pytest.mark.parametrize("extension", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits(decode, extension, channels):
    deep = noise(37, 83, channels, dtype=np.uint16)
    data = cv2.imencode(extension, deep)[1].tobytes()
    assert_same(decode(data), opencv(data))
    fourteen = cv2.imencode(extension, deep >> 2)[1].tobytes()
    assert_same(decode(fourteen, "--bits=14"), deep[..., ::-1] >> 8)
    assert_same(decode(data, "--keep-depth"), deep if channels == 1 else opencv(data))


@pytest.mark.parametrize("maximum", [1, 2, 10, 100, 254, 255])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_pnm_with_any_largest_value(decode, magic, maximum):
    values = [value for value in range(maximum + 1) for _ in range(3 if magic in "P3P6" else 1)]
    raster = " ".join(map(str, values)).encode() if magic < "P4" else bytes(values)
    data = f"{magic} # a comment\n{maximum + 1}\t1\r\n{maximum}\n".encode() + raster
    assert_same(decode(data), pillow(data))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_exif_orientation(decode, mode, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(picture(mode).resize((83, 131)), kind, exif=exif)
    assert_same(decode(data), pillow(data))
    assert decode(data, "--no-exif").shape[:2] == (131, 83)


def test_orientation_outside_exif(decode):
    xmp = '<rdf:Description tiff:Orientation="6"/>'
    exif = Image.Exif()
    exif[0x0112] = 6
    as_xmp, as_profile = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    as_xmp.add_itxt("XML:com.adobe.xmp", xmp)
    as_profile.add_text("Raw profile type exif", f"\nexif\n 32\n{exif.tobytes().hex()}\n", zip=True)
    files = [saved(picture("RGB"), kind, xmp=xmp.encode()) for kind in ("JPEG", "WEBP")]
    files += [saved(picture("RGB"), "PNG", pnginfo=info) for info in (as_xmp, as_profile)]
    for data in files:
        assert decode(data).shape[:2] == (83, 37)
        assert_same(decode(data), pillow(data))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM"])
def test_trailing_data_is_harmless_but_a_cut_is_not(decode, kind):
    data = saved(picture("RGB"), kind)
    assert_same(decode(data + b"trailing data"), pillow(data))
    with pytest.raises(RefusedError, match="cut off"):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_bad_metadata_is_harmless(decode, kind):
    data = saved(picture("RGB"), kind, exif=b"Exif\0\0MM\0*\xff\xff\xff\xff", icc_profile=b"junk")
    assert_same(decode(data), pillow(saved(picture("RGB"), kind)))


def test_bytes_between_jpeg_markers_are_harmless(decode):
    data = saved(picture("RGB"), "JPEG")
    assert_same(decode(data.replace(b"\xff\xdb", b"junk\xff\xdb", 1)), pillow(data))


def test_jpeg_with_lost_data_is_refused_though_it_has_its_end(decode):
    data = saved(picture("RGB"), "JPEG")
    with pytest.raises(RefusedError, match="damaged"):
        decode(data[: len(data) // 2] + b"\xff\xd9")


@pytest.mark.parametrize(
    ("kind", "mode", "name"),
    [
        ("GIF", "P", "GIF"),
        ("JPEG2000", "RGB", "JPEG 2000"),
        ("QOI", "RGB", "QOI"),
        ("PPM", "F", "PFM"),
        ("TIFF", "F", "floating-point TIFF"),
        ("TIFF", "I", "signed"),
    ],
)
def test_other_formats_are_refused_by_name(decode, kind, mode, name):
    with pytest.raises(RefusedError, match=f"{name} .*not supported"):
        decode(saved(picture(mode), kind))
