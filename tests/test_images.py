import io
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from deixis.data import images
from deixis.data.images import read_picture
from deixis.types import DeixisError

Turn = Image.Transpose
# What a camera stores so that each EXIF orientation shows upright.
STORED_AS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}
QUESTIONS = ("What animal is this?", "Is there a cat?", "Is there a bus?")


def saved(image, file_format, **options):
    image.save(data := io.BytesIO(), file_format, **options)
    return data.getvalue()


def oriented(image, orientation, file_format="JPEG"):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    options = {"quality": 95} if file_format == "JPEG" else {}
    return saved(
        image.transpose(STORED_AS[orientation]) if orientation > 1 else image, file_format, exif=exif, **options
    )


def sixteen_bit(grey, bits):
    return saved(Image.fromarray(np.rint(np.asarray(grey) / 255 * (2**bits - 1)).astype(np.uint16)), "PNG")


WAYS = {f"orientation {n}": lambda image, n=n: oriented(image, n) for n in range(1, 9)} | {
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "rgba": lambda image: saved(image.convert("RGBA"), "PNG"),
    "palette": lambda image: saved(image.quantize(), "GIF"),
    "webp": lambda image: saved(image, "WEBP", quality=95),
    "tiff": lambda image: saved(image, "TIFF"),
    "sideways tiff": lambda image: oriented(image, 6, "TIFF"),
    "sideways png": lambda image: oriented(image, 8, "PNG"),
}


@pytest.fixture
def photo(photos):
    return Image.open(photos / "chelsea.png")


@pytest.mark.parametrize("way", WAYS)
def test_a_photo_looks_and_answers_the_same_however_it_was_saved(photo, way, answerer, cat):
    picture = read_picture(data := WAYS[way](photo))
    assert picture.size == photo.size
    assert np.abs(np.asarray(picture.image, int) - np.asarray(photo)).mean() < 4
    scene = answerer.perceive(data)
    assert [answerer.ask(scene, q).answer for q in QUESTIONS] == [answerer.ask(cat, q).answer for q in QUESTIONS]


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_deep_greyscale_equals_its_eight_bit_copy(photo, bits):
    grey = photo.convert("L")
    assert read_picture(sixteen_bit(grey, bits)).image.tobytes() == grey.convert("RGB").tobytes()


def test_transparency_shows_white():
    assert read_picture(Image.new("RGBA", (2, 2), (9, 9, 9, 0))).image.getpixel((0, 0)) == (255, 255, 255)


def test_a_large_sideways_jpeg_is_reduced_but_keeps_its_upright_size():
    picture = read_picture(oriented(Image.new("RGB", (4000, 3000)), 6))
    assert (picture.size, picture.image.size) == ((4000, 3000), (1024, 768))


def test_bad_files_are_named(photo, tmp_path, monkeypatch):
    for name, data, cause in [("a.jpg", b"hello", "not an image"), ("b.jpg", saved(photo, "JPEG")[:3000], "damaged")]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(DeixisError, match=f"{name}: {cause}"):
            read_picture(tmp_path / name)
    with pytest.raises(DeixisError, match=r"c\.jpg: No such file"):
        read_picture(tmp_path / "c.jpg")
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(DeixisError, match="over the limit"):
        read_picture(saved(photo, "PNG"))


def noise(size, mode):
    pixels = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), np.uint8)
    return Image.fromarray(pixels).convert(mode)


@given(
    st.tuples(st.integers(1, 150), st.integers(1, 150)),
    st.sampled_from(["RGB", "RGBA", "LA", "L", "P", "1"]),
    st.integers(1, 8),
)
def test_reading_in_strips_gives_the_pixels_of_reading_whole(size, mode, orientation):
    """Cached scenes and trained models depend on these exact pixels."""
    data = oriented(noise(size, mode), orientation, "PNG")
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGBA")
    whole = Image.alpha_composite(Image.new("RGBA", size, "white"), upright).convert("RGB")
    if (scale := 8 / min(size)) < 1:
        whole = whole.resize((round(size[0] * scale), round(size[1] * scale)), reducing_gap=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(images, "WORKING_SIDE", 8)
        patch.setattr(images, "STRIP_PIXELS", 500)
        picture = read_picture(data)
    assert (picture.size, picture.image.size, picture.image.tobytes()) == (size, whole.size, whole.tobytes())


def exif_with(*entries):
    """EXIF of (tag, type, value) entries, whether or not each type suits its tag."""
    body = b"".join(struct.pack("<HHII", tag, kind, 1, value) for tag, kind, value in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + body + bytes(4)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("exif", "size"),
    [
        (exif_with((274, 3, 6), (282, 7, 0)), (48, 64)),
        (exif_with((256, 2, 65), (274, 3, 6)), (48, 64)),
        (exif_with((274, 3, 6), (34665, 4, 9999)), (48, 64)),
        (exif_with((274, 3, 99)), (64, 48)),
        (b"Exif\0\0nonsense", (64, 48)),
    ],
    ids=["bytes for a ratio", "text for a number", "points past the end", "no such orientation", "not EXIF"],
)
def test_a_picture_with_bad_exif_is_simply_read(file_format, exif, size):
    assert read_picture(saved(noise((64, 48), "RGB"), file_format, exif=exif)).size == size


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file_format", sorted(set(images.FORMATS) - {"HEIF"}))  # pi-heif writes none
def test_a_damaged_file_is_read_or_refused_but_never_crashes(file_format):
    whole = saved(noise((24, 16), "RGB"), file_format)
    assert read_picture(whole).size == (24, 16)
    refusals = 0
    for end in range(8, len(whole), len(whole) // 15):
        for damaged in (whole[:end], whole[:end] + bytes(len(whole) - end)):
            try:
                read_picture(damaged, "a picture")
            except DeixisError as error:
                refusals += str(error).startswith("a picture: ")
    assert refusals


def with_strays(values, *strays):
    values.flat[: len(strays)] = strays
    return Image.fromarray(values)


DEEP = {
    "float, one pixel over 1": lambda grey: saved(with_strays(np.float32(grey / 255), 1.01), "TIFF"),
    "float, wild pixels": lambda grey: saved(with_strays(np.float32(grey / 255), 1e30, -9999, np.nan, np.inf), "TIFF"),
    "float to 255": lambda grey: saved(Image.fromarray(np.float32(grey)), "TIFF"),
    "standardised": lambda grey: saved(Image.fromarray(np.float32((grey - grey.mean()) / grey.std())), "TIFF"),
    "metres": lambda grey: saved(Image.fromarray(np.float32(2 + grey / 30)), "TIFF"),
    "tiny floats": lambda grey: saved(Image.fromarray(np.float32(grey * 1e-7)), "TIFF"),
    "12 bits, hot pixels": lambda grey: saved(with_strays(np.uint16(grey * 16), 65535, 60000), "PNG"),
    "thermal": lambda grey: saved(Image.fromarray(np.uint16(29000 + grey * 3)), "PNG"),
    "big-endian": lambda grey: saved(Image.fromarray((grey * 257).astype(">u2")), "TIFF"),
    "signed": lambda grey: saved(Image.fromarray(np.int32(grey * 16 - 1024)), "TIFF"),
    "white is zero": lambda grey: saved(Image.fromarray(np.uint16(65535 - grey * 257)), "TIFF", tiffinfo={262: 0}),
}


@pytest.mark.parametrize("way", DEEP)
def test_deep_greyscale_keeps_its_contrast(way):
    ramp = np.tile(np.arange(256.0), (40, 1))
    shown = np.asarray(read_picture(DEEP[way](ramp)).image, int)[:, :, 0]
    assert np.abs(shown - ramp)[1:].max() <= 1


ARRAYS = {
    "bytes": lambda pixels: pixels,
    "integers": lambda pixels: pixels.astype(np.int64),
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "fractions": lambda pixels: pixels / 255,
    "channels first": lambda pixels: np.float32(pixels.transpose(2, 0, 1) / 255),
    "opaque": lambda pixels: np.dstack([pixels / 255, np.ones(pixels.shape[:2])]),
    "a view": lambda pixels: pixels[:, :, ::-1].copy()[:, :, ::-1],
}


@pytest.mark.parametrize("way", ARRAYS)
def test_an_array_is_the_photo_that_it_was_made_from_however_faint(way):
    pixels = 140 + np.asarray(noise((30, 20), "RGB")) // 16
    assert np.array_equal(read_picture(ARRAYS[way](pixels)).image, pixels)


def test_an_embedded_picture_is_read():
    assert read_picture(SimpleNamespace(read=lambda: saved(noise((3, 2), "L"), "PNG"), digest="0")).size == (3, 2)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a\0.jpg", "NUL"),
        (None, "not NoneType"),
        (np.zeros((2, 8, 8, 3)), "height x width"),
        (np.array([["a"]]), "must hold numbers"),
        (np.zeros((0, 5)), "no pixels"),
        (np.broadcast_to(0.0, (20_000, 20_000)), "over the limit"),
        (b"P5 12000 11000 255 ", "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_what_is_no_picture_is_refused_with_the_cause(source, message):
    with pytest.raises(DeixisError, match=message):
        read_picture(source)
