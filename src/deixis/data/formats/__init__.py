"""The data formats. A new one takes a file here, and a line in this list."""

from deixis.data.formats import pictures, tables, vcr, vqa

# The first that recognises a source reads it.
FORMATS = [
    pictures.PICTURES,
    vqa.VQA,
    vcr.VCR,
    tables.TABLE,
]
