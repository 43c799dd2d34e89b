"""Checks for the demo."""

from typing import Any

import torch


def check_patched_scale(wheel: Any) -> None:
    scaled = wheel.module("apexdemo_C").scale(torch.tensor([1.0, 2.0]), 3.0, 0.5)
    assert scaled.tolist() == [3.5, 6.5], scaled
