import io

import numpy as np
import pytest
from PIL import ExifTags, Image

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
