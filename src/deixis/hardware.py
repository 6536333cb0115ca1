"""Where to compute, and in what precision."""

import ctypes
import functools
import os
import platform

import torch


def best_device() -> torch.device:
    """This process's GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 only where the hardware has it: emulated, it is tens of times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@functools.cache
def tune_cpu() -> None:
    """Keep compiled kernels and freed pages: by default a CPU spends much of its time getting both again."""
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "4096")
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        for size in (1 << 25, 1 << 28):  # older versions refuse the larger
            ctypes.CDLL(None).mallopt(mmap_threshold, size)
