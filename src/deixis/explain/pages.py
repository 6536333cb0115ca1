"""Self-contained HTML."""

import base64
import io
from typing import Any

import jinja2
from PIL import Image

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("deixis.explain"), autoescape=True, undefined=jinja2.StrictUndefined
)


def render_page(template: str, **values: Any) -> bytes:
    return _templates.get_template(template).render(values).encode(errors="backslashreplace")


def data_url(image: Image.Image, side: int) -> str:
    image = image.copy()
    image.thumbnail((side, side))
    image.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
