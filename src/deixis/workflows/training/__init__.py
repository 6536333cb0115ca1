"""`train`, in steps: gather the data, choose how to train, fit, and put the finished model in place."""
