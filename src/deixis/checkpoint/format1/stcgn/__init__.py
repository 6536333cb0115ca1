"""STCGN: Su et al., Syntax Tree Constrained Graph Network for Visual Question Answering, arXiv 2309.09179."""
