"""PPTMCO: Zhu and Wang, Pseudo 3D Perception Transformer with Multi-level Confidence Optimization, arXiv 2301.13335."""
