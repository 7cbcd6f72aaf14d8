"""Process-wide settings for torch: its thread count, its seed and its memory allocator."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_get_thread_pools = cache(ThreadpoolController)  # discovery takes longer than a short job


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Run torch and numpy on one thread, so that reductions do not depend on the core count.

    The networks are small, so cores are better spent on parallel stages and episodes.
    """
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _get_thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(thread_count)


def seed_torch(rng: np.random.Generator) -> None:
    """Seed torch's default generator, which drives initialization, dropout and noise."""
    torch.manual_seed(int(rng.integers(2**63)))


def configure_allocator() -> None:
    """Stop glibc from returning each freed tensor to the kernel, which causes page faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
