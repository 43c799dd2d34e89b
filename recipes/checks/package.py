"""Checks for apex's Python side."""

import importlib
from typing import Any


def check_import_apex(wheel: Any) -> None:
    assert importlib.import_module("apex").__version__
