"""Loads each module of an unpacked wheel after torch, and runs the recipe's checks on them."""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any, Callable
from unittest import SkipTest

import torch
from apexbuild_channel import leave, reply, wait_for_request

if os.environ["APEXBUILD_WARM_GPU"] and torch.cuda.is_available():
    # What GPU checks spend their seconds on, done while the compilers still run.
    torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0).step()

REQUEST = wait_for_request()
# These come with a driver or with CANN, which a build machine need not have.
DEVICE_LIBRARY = r"(lib(?:cuda|nvidia-ml|torch_npu|ascend\w*|acl\w*|hccl)\.so)[.\d]*: cannot open"

results: list[dict[str, str]] = []


class Wheel:
    """What a check gets. Each method skips the check if it cannot run here."""

    def module(self, name: str) -> Any:
        if name not in REQUEST["modules"]:
            raise SkipTest(f"{name} is not in this wheel")
        if name not in sys.modules:
            raise SkipTest(f"{name} could not be loaded here")
        return sys.modules[name]

    def need_gpu(self) -> None:
        if REQUEST["gpu_obstacle"] or not torch.cuda.is_available():
            raise SkipTest(REQUEST["gpu_obstacle"] or "there is no usable GPU here")


def attempt(name: str, action: Callable[..., object], *arguments: object) -> None:
    # Written first, so that a crash still tells what was running.
    result = {"name": name, "status": "running", "detail": ""}
    results.append(result)
    reply(results)
    try:
        action(*arguments)
        result["status"] = "passed"
    except SkipTest as skip:
        result.update(status="skipped", detail=str(skip))
    except Exception:
        result.update(status="failed", detail=traceback.format_exc())
    reply(results)


def skip_for_device_library(error: Exception) -> None:
    absent = re.search(DEVICE_LIBRARY, str(error))
    if absent:
        raise SkipTest(f"it needs {absent[1]}, which cannot be loaded here") from error


def load(name: str) -> None:
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        skip_for_device_library(error)
        raise
    if not str(module.__file__).startswith(REQUEST["folder"]):
        raise ImportError(f"{name} was imported from {module.__file__}, not from the wheel")


def load_operators(file: str) -> None:
    try:
        ctypes.CDLL(os.path.abspath(file))
    except OSError as error:
        skip_for_device_library(error)
        raise


def run_check(check: Callable[[Wheel], object]) -> None:
    try:
        check(Wheel())
    except ModuleNotFoundError as error:
        metadata = next(Path(REQUEST["folder"]).glob("*.dist-info/METADATA")).read_text("utf-8")
        required = re.findall(r"(?m)^Requires-Dist: ([\w.-]+)", metadata)
        if error.name not in [name.replace("-", "_") for name in required]:
            raise
        raise SkipTest(f"the wheel requires {error.name}, which this Python lacks") from error


def main() -> None:
    os.chdir(REQUEST["folder"])
    sys.path[0] = REQUEST["folder"]
    sys.path += REQUEST["extra_path"]
    if REQUEST["needs_torch_npu"]:
        try:
            importlib.import_module("torch_npu")
        except (ImportError, RuntimeError):
            traceback.print_exc()  # The modules that need it are then skipped, with the reason.
    for name in REQUEST["modules"]:
        attempt("load " + name, load, name)
    for name, file in REQUEST["operator_files"].items():
        attempt("load " + name, load_operators, file)
    for file, source in REQUEST["checks"].items():
        names: dict[str, Any] = {}
        exec(compile(source, file, "exec"), names)
        # A copy, since a warning that a check raises is noted among these names.
        for name, check in list(names.items()):
            if name.startswith("check_"):
                attempt(name[len("check_") :].replace("_", " "), run_check, check)
    reply(results)
    leave()


if __name__ == "__main__":
    main()
