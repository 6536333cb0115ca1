"""The model folder: safetensors and JSON, no pickle."""
