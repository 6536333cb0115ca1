"""The data formats. A new one takes a file here, and a line in this list."""

from importlib import import_module

from deixis.data.formats.format import Format

# The first that recognises a source reads it. Each module has a FORMAT.
MODULES = [
    "hub",
    "pictures",
    "image_folder",
    "parquet",
    "vlmevalkit",
    "clevr",
    "vqa",
    "textvqa",
    "gqa",
    "vizwiz",
    "aokvqa",
    "vcr",
    "pope",
    "llava",
    "tables",
]
FORMATS: list[Format] = [import_module(f"{__name__}.{name}").FORMAT for name in MODULES]
