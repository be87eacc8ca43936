import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from bouton import InputError
from bouton.files.formats.idx import labels_beside, read_idx
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.images.sources import open_images

GREY = np.random.default_rng(0).integers(0, 256, (12, 20), np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (12, 20, 3), np.uint8)
BITS = np.where(GREY > 127, 255, 0).astype(np.uint8)


def seen(data, **options):
    """values[image, row, column, channel] from 0 to 255, as a new model would take them in."""
    intake, inputs = ImagePreprocessor.fit(open_images(data), ImageOptions(**options), threads=2)
    values = inputs[:] * intake.spread + intake.center
    return values.reshape(-1, *intake.shape) / 257


def saved(path, image, **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def png_by_hand(path, width, height, depth, colour_type, rows=()):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    return path


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA"])
def test_a_grey_picture_is_the_same_in_any_mode(tmp_path, mode):
    file = saved(tmp_path / "a.png", Image.fromarray(BITS).convert(mode))
    np.testing.assert_allclose(seen(file), BITS[None, ..., None], atol=0.01)


def test_every_bit_depth_spans_black_to_white(tmp_path):
    deep = (GREY.astype(np.uint16) * 257).astype(">u2")
    nibbles = GREY >> 4
    cases = {
        (16, 0): (deep, GREY[..., None]),
        (16, 2): ((COLOUR.astype(np.uint16) * 257).astype(">u2"), COLOUR),
        (4, 0): (nibbles[:, ::2] << 4 | nibbles[:, 1::2], nibbles[..., None] * 17),
    }
    for (depth, colour_type), (rows, expected) in cases.items():
        file = png_by_hand(tmp_path / "a.png", 20, 12, depth, colour_type, rows)
        np.testing.assert_allclose(seen(file)[0], expected, atol=0.01)


def test_a_dim_sixteen_bit_image_keeps_its_detail(tmp_path):
    file = saved(tmp_path / "a.png", GREY.astype(np.uint16))
    np.testing.assert_allclose(seen(file)[0, ..., 0] * 257, GREY, atol=0.01)


@pytest.mark.parametrize(("ink", "expected"), [(0, 255 - GREY), (255, GREY)])
def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path, ink, expected):
    drawing = np.dstack([np.full_like(COLOUR, ink), GREY])
    for data in saved(tmp_path / "a.png", drawing), drawing[None]:
        np.testing.assert_allclose(seen(data)[0, ..., 0], expected, atol=0.01)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_transparent_value_shows_white(tmp_path, kind):
    file = saved(tmp_path / "a.png", np.array([[0, 7, 0]], kind), transparency=7)
    np.testing.assert_allclose(seen(file).ravel(), [0, 255, 0], atol=0.01)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_photograph_is_turned_upright(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = saved(tmp_path / f"a.{suffix}", np.rot90(GREY, turns), exif=exif, quality=100)
    np.testing.assert_allclose(seen(file)[0, ..., 0], GREY, atol=3)


def test_printers_inks_become_colours_and_colours_grey(tmp_path):
    orange = Image.new("RGB", (8, 8), (250, 120, 10))
    file = saved(tmp_path / "a.jpg", orange.convert("CMYK"), quality=100)
    np.testing.assert_allclose(seen(file)[0], np.asarray(orange), atol=3)
    np.testing.assert_allclose(
        seen(orange, grey=True), orange.convert("L").getpixel((0, 0)), atol=1
    )


@pytest.mark.parametrize(("name", "white"), [("a.jpg", 255), ("a.png", 255), ("b.png", 65535)])
def test_a_large_image_shrinks_as_its_array_does(tmp_path, name, white):
    large = np.kron(
        GREY.astype(np.min_scalar_type(white)) * (white // 255), np.ones((80, 80), "u1")
    )
    from_file = seen(saved(tmp_path / name, large))
    assert from_file.shape == (1, 19, 32, 1)
    np.testing.assert_allclose(from_file, seen(large[None]), atol=2)


def test_mixed_sizes_take_the_usual_size_or_the_one_asked_for():
    images = [np.full(shape, 90, np.uint8) for shape in [(6, 9), (12, 20), (12, 20, 3), (90, 70)]]
    np.testing.assert_allclose(seen(images), np.full((4, 12, 20, 1), 90), atol=0.01)
    assert seen([*images, COLOUR], size="16x10").shape == (5, 10, 16, 3)


def test_an_image_is_enlarged_alike_alone_and_among_other_sizes():
    np.testing.assert_allclose(
        seen([GREY], size=30)[0], seen([GREY, GREY.T], size=30)[0], atol=0.01
    )


@pytest.mark.parametrize(
    "array",
    [
        COLOUR[None] / 255,
        COLOUR[None].astype(np.int64),
        COLOUR[None].astype(np.uint16) * 257,
        COLOUR[None].transpose(0, 3, 1, 2),
        COLOUR[None] * 1e300,
        COLOUR[None] - 100.0,
        [COLOUR.tolist()],
    ],
)
def test_arrays_of_any_scale_and_layout_are_the_same_image(array):
    np.testing.assert_allclose(seen(array), COLOUR[None], atol=0.01)


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_a_huge_image_is_refused_by_name_from_its_header(tmp_path, side, recwarn):
    with pytest.raises(InputError, match=r"huge\.png has more than the limit of 80,000,000 pixels"):
        seen(
            [saved(tmp_path / "a.png", GREY), png_by_hand(tmp_path / "huge.png", side, side, 8, 0)]
        )
    assert not recwarn.list


@pytest.mark.parametrize("keep", [0, 5, 60, -100])
@pytest.mark.parametrize("name", ["cut.png", "cut.jpg"])
def test_a_cut_image_is_named(tmp_path, name, keep):
    file = saved(tmp_path / name, COLOUR)
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(InputError, match=name):
        seen([saved(tmp_path / "a.png", GREY), file])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, kind):
    exif, stream, rng = Image.Exif(), io.BytesIO(), np.random.default_rng(0)
    exif[0x0112], exif[0x010F] = 6, "maker"
    Image.fromarray(COLOUR).save(stream, kind, exif=exif)
    refused = 60
    for _ in range(60):
        data = np.frombuffer(stream.getvalue(), np.uint8).copy()
        data[rng.integers(0, 120, 2)] = rng.integers(0, 256, 2)
        (tmp_path / "a.png").write_bytes(data.tobytes())
        with suppress(InputError):
            assert np.isfinite(seen(tmp_path / "a.png")).all()
            refused -= 1
    assert refused


@pytest.mark.parametrize(("code", "kind"), [(8, "u1"), (11, ">i2"), (12, ">i4"), (14, ">f8")])
@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_idx_files_of_each_type_are_read(write_idx, name, code, kind):
    np.testing.assert_allclose(
        seen(write_idx(name, COLOUR[None], code, kind))[0], COLOUR, atol=0.01
    )


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.idx", lambda data: data[:-1], "a.idx is shorter than the 1 × 12 × 20 values"),
        ("a.idx", lambda data: data + b"\0", "a.idx is longer"),
        ("a.idx", lambda data: data[:4] + b"\xff" * 12, "a.idx, whose header gives .* GB"),
        ("a.idx", lambda data: data[:6], "a.idx is cut"),
        ("a.gz", lambda data: data[:-20], "a.gz is a damaged or cut gzip"),
        ("a.idx", lambda data: b"label\n1\n", "a.idx is not an IDX file"),
    ],
)
def test_a_damaged_idx_file_is_named(write_idx, name, damage, message):
    file = write_idx(name, GREY[None])
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_idx(file)


def test_mnist_is_read_as_published(shared):
    images = shared / "data/digits/t10k-images-idx3-ubyte.gz"
    assert read_idx(images).shape == (10_000, 28, 28)
    assert read_idx(labels_beside(images))[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
