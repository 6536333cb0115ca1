"""The default networks, run straight from their published weight files.

Importing `transformers` takes twice as long as all the rest of an answer, and SigLIP must be read in ways that its
own model does not offer. Tests hold each of these equal to the `transformers` model that it stands for.
"""
