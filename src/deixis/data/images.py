"""Any picture -> the upright RGB picture that a viewer shows."""

import io
import math
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, UnidentifiedImageError

from deixis.data.example import EmbeddedPicture
from deixis.data.levels import SAMPLE_SIZE, find_levels
from deixis.data.limits import MAX_PIXELS
from deixis.types import DeixisError, printable

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | EmbeddedPicture
WORKING_SIDE = 768  # larger pictures are reduced to this short side; no extractor's default input is larger
STRIP_PIXELS = 4_000_000  # a picture is converted a strip at a time, so that only one whole copy is ever in memory
# Pillow would hand PostScript to Ghostscript, so formats are listed.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation


class Orientation(NamedTuple):
    turn: Image.Transpose | None  # what makes the stored picture upright
    sideways: bool  # upright rows are stored as columns
    top_is_last: bool  # the upright picture's top is the last stored row or column


UPRIGHT = Orientation(None, sideways=False, top_is_last=False)
EXIF_ORIENTATIONS = {
    2: Orientation(Image.Transpose.FLIP_LEFT_RIGHT, sideways=False, top_is_last=False),
    3: Orientation(Image.Transpose.ROTATE_180, sideways=False, top_is_last=True),
    4: Orientation(Image.Transpose.FLIP_TOP_BOTTOM, sideways=False, top_is_last=True),
    5: Orientation(Image.Transpose.TRANSPOSE, sideways=True, top_is_last=False),
    6: Orientation(Image.Transpose.ROTATE_270, sideways=True, top_is_last=False),
    7: Orientation(Image.Transpose.TRANSVERSE, sideways=True, top_is_last=True),
    8: Orientation(Image.Transpose.ROTATE_90, sideways=True, top_is_last=True),
}

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")  # about damaged EXIF


class Picture(NamedTuple):
    image: Image.Image  # RGB, perhaps reduced
    size: tuple[int, int]  # at full size, upright: what boxes are measured in


def read_picture(source: ImageSource, name: str | None = None) -> Picture:
    """Whatever goes wrong, the only exception is a DeixisError that starts with `name`."""
    name = printable(name or (os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the picture"))
    try:
        return _read(source)
    except DeixisError as error:
        raise DeixisError(f"{name}: {error}") from error
    except Image.DecompressionBombError as error:
        raise DeixisError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise DeixisError(f"{name}: not an image of a kind that can be read (JPEG, PNG, TIFF and the like)") from error
    except MemoryError as error:
        raise DeixisError(f"{name}: there is not enough memory to read it") from error
    except Exception as error:  # each decoder has exceptions of its own for a damaged file
        raise DeixisError(f"{name}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def _read(source: Any) -> Picture:
    if isinstance(source, np.ndarray):
        source = picture_from_array(source)
    if isinstance(source, Image.Image):
        _check_size(source.size)
        return _upright_rgb(source)
    with Image.open(_file(source), formats=FORMATS) as image:
        _check_size(image.size)
        stored_size = image.size
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # a JPEG decodes several times faster at reduced size
        return _upright_rgb(image, stored_size if image.size != stored_size else None)


def _file(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fsdecode(source):
            raise DeixisError("its name holds a NUL character")
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if hasattr(source, "read"):
        return io.BytesIO(source.read())
    raise DeixisError(f"expected a path, bytes, a PIL image or a NumPy array, not {type(source).__name__}")


def _check_size(size: tuple[int, ...]) -> None:
    if math.prod(size) > MAX_PIXELS:
        raise Image.DecompressionBombError
    if 0 in size:
        raise DeixisError("it has no pixels")


def picture_from_array(array: np.ndarray) -> Image.Image:
    """An 8-bit picture at full size, from grey, RGB or RGBA values of any numeric type."""
    channel_counts = (1, 3, 4)  # grey, RGB, RGBA
    pixels = array[:, :, None] if array.ndim == 2 else array
    if pixels.ndim == 3 and pixels.shape[2] not in channel_counts and pixels.shape[0] in channel_counts:
        pixels = pixels.transpose(1, 2, 0)  # channels first, as in PyTorch
    if pixels.ndim != 3 or pixels.shape[2] not in channel_counts or pixels.dtype.kind not in "buif":
        raise DeixisError(
            f"an array must hold numbers, height x width or height x width x 3 or 4, not {array.dtype} {array.shape}"
        )
    _check_size(pixels.shape[:2])
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.dtype != np.uint8:
        colour, opacity = pixels[:, :, :3], pixels[:, :, 3:]
        pixels = np.concatenate([_array_in_eight_bits(part) for part in (colour, opacity) if part.size], axis=2)
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)


def _array_in_eight_bits(pixels: np.ndarray) -> np.ndarray:
    step = math.ceil(math.sqrt(pixels.size / SAMPLE_SIZE))
    levels = find_levels(pixels[::step, ::step])
    strips = np.array_split(pixels, math.ceil(pixels.size / STRIP_PIXELS))
    return np.concatenate([levels.to_eight_bits(strip) for strip in strips])


def _upright_rgb(image: Image.Image, size_before_draft: tuple[int, int] | None = None) -> Picture:
    image.load()  # first, because Pillow turns a TIFF upright as it loads
    orientation = _orientation(image)
    width, height = image.size[::-1] if orientation.sideways else image.size
    full_size = size_before_draft or image.size
    scale = min(WORKING_SIDE / min(width, height), 1)
    target = round(width * scale), round(height * scale)

    # These are the two steps of `resize(target, reducing_gap=2)`: average whole blocks of pixels, then resample.
    block = max(int(width / target[0] / 2), 1), max(int(height / target[1] / 2), 1)
    reduced = Image.new("RGB", (math.ceil(width / block[0]), math.ceil(height / block[1])))
    to_rgb = _deep_grey_to_rgb(image) if image.mode[0] in "IF" else _on_white
    strip_height = math.ceil(STRIP_PIXELS / width / block[1]) * block[1]
    for top in range(0, height, strip_height):
        strip = _upright_strip(image, orientation, top, min(top + strip_height, height))
        reduced.paste(to_rgb(strip).reduce(block), (0, top // block[1]))
    if scale < 1:
        reduced = reduced.resize(target, box=(0, 0, width / block[0], height / block[1]))
    return Picture(reduced, full_size[::-1] if orientation.sideways else full_size)


def _orientation(image: Image.Image) -> Orientation:
    try:
        return EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except Exception:  # a viewer shows a picture whose EXIF is damaged, and so do we
        return UPRIGHT


def _upright_strip(image: Image.Image, orientation: Orientation, top: int, bottom: int) -> Image.Image:
    length = image.width if orientation.sideways else image.height
    start, end = (length - bottom, length - top) if orientation.top_is_last else (top, bottom)
    strip = image.crop((start, 0, end, image.height) if orientation.sideways else (0, start, image.width, end))
    return strip if orientation.turn is None else strip.transpose(orientation.turn)


def _on_white(strip: Image.Image) -> Image.Image:
    if strip.has_transparency_data:
        strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
    return strip.convert("RGB")


def _deep_grey_to_rgb(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """The conversion of each strip, with levels that are the whole picture's."""
    step = math.ceil(math.sqrt(image.width * image.height / SAMPLE_SIZE))
    sample = image.resize((math.ceil(image.width / step), math.ceil(image.height / step)), Image.Resampling.NEAREST)
    levels = find_levels(np.asarray(sample))
    # Pillow inverts such a TIFF only up to 8 bits.
    inverted = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO

    def to_rgb(strip: Image.Image) -> Image.Image:
        grey = levels.to_eight_bits(np.asarray(strip))
        return Image.fromarray(255 - grey if inverted else grey).convert("RGB")

    return to_rgb
