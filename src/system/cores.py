"""How much of the machine this process may use."""

import os

import psutil


def usable_cores() -> int:
    """Real ones: two threads of one core compute little more than one."""
    process, real = psutil.Process(), psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(real, len(process.cpu_affinity())) if hasattr(process, "cpu_affinity") else real
