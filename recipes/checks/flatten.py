"""Checks for apex_C, which every target has."""

from typing import Any

import torch


def check_flatten_round_trip(wheel: Any) -> None:
    module = wheel.module("apex_C")
    tensors = [torch.arange(6.0).reshape(2, 3), torch.tensor([6.0, 7.0])]
    flat = module.flatten(tensors)
    assert flat.tolist() == list(range(8)), flat
    doubled = module.unflatten(flat * 2, tensors)
    assert [each.tolist() for each in doubled] == [[[0, 2, 4], [6, 8, 10]], [12, 14]], doubled
