"""Summing up two sides that were timed in turns."""

import numpy as np


def compared(seconds: np.ndarray) -> str:
    """Return each side's median time, and how many times as long the second takes. `seconds` is turns x 2."""
    first, second = seconds.T
    ratios = second / first
    return (
        f"{np.median(first):.3f} s and {np.median(second):.3f} s, "
        f"{np.median(ratios):.2f} times as long ({ratios.min():.2f} to {ratios.max():.2f})"
    )
