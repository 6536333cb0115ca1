"""Self-contained HTML."""

import base64
import hashlib
import io
from importlib import resources
from typing import Any

import jinja2
from PIL import Image

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("deixis.explain"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, script_name: str | None = None, **values: Any) -> bytes:
    """The page's policy lets no script run but the one named, which it knows by its hash."""
    script = script_hash = ""
    if script_name:
        script = (resources.files("deixis.explain") / "templates" / script_name).read_text(encoding="utf-8")
        script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _templates.get_template(template).render(values, script=script, script_hash=script_hash)
    return page.encode(errors="backslashreplace")


def data_url(image: Image.Image, side: int, quality: int = 85) -> str:
    image, buffer = image.copy(), io.BytesIO()
    image.thumbnail((side, side))
    image.save(buffer, "JPEG", quality=quality)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
