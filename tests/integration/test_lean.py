"""Lean headers never change what a module does."""

import pytest
from support import FIXTURES, NEW, OLD, copy_fixture, edit, recipe, run_with, write

CALLS = """
import torch, tiny_casts as m
def attempt(function, *arguments):
    try:
        print(function(*arguments))
    except Exception as error:
        print(type(error).__name__, str(error).splitlines()[0])
attempt(m.joined, [torch.ones(1), torch.zeros(2)])
attempt(m.or_zero, None)
attempt(m.or_zero, torch.ones(3))
attempt(m.shaped, [1, 2], torch.device("cpu"))
attempt(m.random, torch.Generator().manual_seed(1))
attempt(m.typed, torch.int16)
attempt(m.tracked)
attempt(m.refuse)
attempt(m.torch_major)
attempt(m.streamed, torch.ones(2, 3))
"""


def cpu_recipe(folder, tree):
    return recipe(folder, tree, setup_args=["--cpp_ext"], accelerator="none", nvcc_stand_in=True)


@pytest.mark.parametrize("python", [OLD, NEW])
def test_lean_and_full_builds_behave_alike(apexbuild, tmp_path, python):
    flags = [cpu_recipe(tmp_path, FIXTURES / "upstream"), f"--python={python}"]
    no_toolkit = {"CUDA_HOME": None, "PATH": "/usr/bin:/bin"}
    lean = apexbuild(*flags, env=no_toolkit)
    assert lean["compiled"] == ["csrc/casts.cpp"] and lean["full_headers"] == []
    printed = run_with(lean.wheel, python, CALLS)
    assert "tensor([1.], requires_grad=True)\nRuntimeError refused 7\n2\n[2, 3] 1.5 42" in printed
    # torch 2.1 has no caster for a dtype, even with all its headers.
    assert printed.count("TypeError") == (1 if python == OLD else 0)

    full = apexbuild(*flags, "--no-lean", env=no_toolkit)
    assert full["full_headers"] == ["csrc/casts.cpp"]
    assert run_with(full.wheel, python, CALLS) == printed


def test_a_file_that_needs_more_falls_back_quietly_and_that_is_remembered(apexbuild, tmp_path):
    tree = copy_fixture("upstream", tmp_path)
    source = """#include <torch/extension.h>
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.attr("value") = at::get_cxx_flags().empty(); }
    """
    write(tree / "csrc/casts.cpp", source)
    spy = write(
        tmp_path / "g++",
        f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec g++ "$@"\n',
        executable=True,
    )
    flags = [cpu_recipe(tmp_path, tree), f"--python={OLD}"]
    env = {"CXX": spy, "CC": "gcc"}

    built = apexbuild(*flags, env=env)
    assert built["full_headers"] == ["csrc/casts.cpp"] and "error" not in built.output
    assert "../lean/" in (tmp_path / "calls").read_text()

    (tmp_path / "calls").unlink()
    next(apexbuild.cache.glob("work/*/obj/tiny_casts/csrc/casts.cpp.o")).unlink()
    edit(tree / "tiny/__init__.py", "NAME", "OTHER")
    assert apexbuild(*flags, env=env)["full_headers"] == ["csrc/casts.cpp"]
    assert "../lean/" not in (tmp_path / "calls").read_text()
