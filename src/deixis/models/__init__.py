"""The two reasoning models: tensors in, tensors out."""
