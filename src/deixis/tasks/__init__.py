"""What each kind of question needs: its batches, its loss, its calibration and its result."""
