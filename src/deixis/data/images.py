"""Any picture file -> the upright RGB picture that a viewer shows."""

import io
import math
import os
import warnings
from typing import NamedTuple

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from deixis.data.limits import MAX_PIXELS
from deixis.types import DeixisError

ImageSource = str | os.PathLike[str] | bytes | Image.Image
WORKING_SIDE = 768  # larger pictures are reduced to this short side; no extractor's default input is larger
# Pillow would hand PostScript to Ghostscript, so formats are listed.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here


class Picture(NamedTuple):
    image: Image.Image  # RGB, perhaps reduced
    size: tuple[int, int]  # at full size, upright: what boxes are measured in


def read_picture(source: ImageSource, name: str | None = None) -> Picture:
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "the picture")
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source, source.size)
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as image:
            size = image.size
            image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # a JPEG decodes several times faster at reduced size
            return _upright_rgb(image, size)
    except Image.DecompressionBombError as error:
        raise DeixisError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise DeixisError(f"{name}: not an image (JPEG, PNG, WebP, TIFF, HEIC and the like)") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DeixisError(f"{name}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def _upright_rgb(image: Image.Image, size: tuple[int, int]) -> Picture:
    if math.prod(size) > MAX_PIXELS:
        raise Image.DecompressionBombError
    drafted = image.size != size
    sideways = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    image = ImageOps.exif_transpose(image)
    if not drafted:
        size = image.size
    elif sideways:
        size = size[::-1]
    if image.mode[0] in "IF":
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    if (scale := WORKING_SIDE / min(image.size)) < 1:
        image = image.resize((round(image.width * scale), round(image.height * scale)), reducing_gap=2)
    return Picture(image, size)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale by the bits really in use, so that 12-bit data in a 16-bit file keeps its contrast."""
    values = np.nan_to_num(np.asarray(image).astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(float(values.min()), 0)
    peak = float(values.max())
    full_scale = 1 if image.mode == "F" and peak <= 1 else 2 ** max(8, math.ceil(peak).bit_length()) - 1
    values *= 255 / full_scale
    return Image.fromarray(np.rint(values, out=values).astype(np.uint8))
