"""Checks for the Ascend build. The numeric one runs on CPU tensors, so it needs no NPU."""

import importlib
from typing import Any
from unittest import SkipTest

import torch


def check_change_data_ptr_aliases(wheel: Any) -> None:
    module = wheel.module("change_data_ptr")
    whole, part = torch.arange(8.0), torch.zeros(2)
    module.change_data_ptr(part, whole, 3)
    whole += 10
    assert part.tolist() == [13, 14], part


def check_import_apex(wheel: Any) -> None:
    try:
        importlib.import_module("torch_npu")
    except Exception as error:
        raise SkipTest("it needs torch_npu and CANN") from error
    assert importlib.import_module("apex").__version__
