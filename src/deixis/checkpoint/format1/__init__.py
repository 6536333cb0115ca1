"""All that only format 1 needs: its two networks, and how its folders and runs are read.

The arithmetic here must never change, or stored models would answer differently and stored runs could not resume.
"""

from deixis.checkpoint.format1.pptmco.family import PPTMCO
from deixis.checkpoint.format1.stcgn.family import STCGN

FAMILIES = {"stcgn": STCGN, "pptmco": PPTMCO}
