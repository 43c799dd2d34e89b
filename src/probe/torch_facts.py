"""Facts that only an imported torch can give."""

from __future__ import annotations

import glob
import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any

import torch
from apexbuild_channel import announce, leave

PACKAGE = Path(torch.__file__).parent
WINDOWS = os.name == "nt"
LIBRARIES = ("torch_python.lib", "c10.lib") if WINDOWS else ("libtorch_python.so", "libc10.so")


def folder_holding(file: str, kind: str) -> str:
    """Looks for the file itself: conda's torch/include exists, but without torch's headers."""
    prefixes = [PACKAGE, Path(sys.prefix), Path(sys.base_prefix), Path(sys.prefix, "Library")]
    folders = [prefix / kind for prefix in prefixes]
    folders.append(Path(sys.base_prefix, kind, sysconfig.get_config_var("MULTIARCH") or ""))
    return next((str(folder) for folder in folders if (folder / file).exists()), "")


def existing(folders: list[str]) -> list[str]:
    return [folder for folder in dict.fromkeys(folders) if folder and os.path.isdir(folder)]


def numbers_in(path: Path, pattern: str) -> list[int]:
    text = path.read_text(encoding="utf-8") if path.is_file() else ""
    return [int(number) for number in re.findall(pattern, text)]


def abi_defines() -> list[str]:
    """Up to 2.8, modules share pybind11 types with torch only if these match."""
    defines = [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"]
    for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):
        value = getattr(torch._C, f"_PYBIND11_{name}", None)
        if value is not None:
            defines.append(f'-DPYBIND11_{name}="{value}"')
    return defines


def facts() -> dict[str, Any]:
    include = folder_holding("torch/extension.h", "include")
    # Reading the file spares importing it, which needs setuptools and takes a second.
    standards = numbers_in(PACKAGE / "utils/cpp_extension.py", r"-std=c\+\+(\d\d)")
    standard = max(standards, key=standards.count)  # A few lines are for SYCL, with a later one.
    oldest_gcc = numbers_in(Path(include, "c10/util/C++17.h"), r"__GNUC__ < (\d+)")
    arch_flags = getattr(torch._C, "_cuda_getArchFlags", lambda: None)()
    nvidia = [os.path.join(glob.escape(folder), "nvidia", "*", "include") for folder in sys.path]
    return {
        "version": str(torch.__version__),
        "folder": str(PACKAGE),
        "cuda": torch.version.cuda or "",
        "cxx11_abi": bool(torch._C._GLIBCXX_USE_CXX11_ABI),
        "cxx_standard": standard,
        "oldest_gcc": max([*oldest_gcc[:1], {14: 5, 17: 7}.get(standard, 10)]),
        "abi_defines": [] if WINDOWS else abi_defines(),
        "include_folders": existing(
            [include, include and str(Path(include, "torch/csrc/api/include"))]
        ),
        "library_folders": existing([folder_holding(name, "lib") for name in LIBRARIES]),
        "gpu_archs": (arch_flags or "").split(),
        "pip_cuda_folders": [
            os.path.dirname(found) for pattern in nvidia for found in sorted(glob.glob(pattern))
        ],
    }


if __name__ == "__main__":
    announce(facts())
    leave()
