"""A small torch extension that, like apex, compiles nothing unless it is asked to."""

import sys

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

modules = []
if "--cpp_ext" in sys.argv:
    sys.argv.remove("--cpp_ext")
    modules.append(CppExtension("apexdemo_C", ["csrc/scale.cpp"]))

setup(
    name="apexdemo",
    version="0.1",
    description="The demo of apexbuild",
    packages=["apexdemo"],
    ext_modules=modules,
    cmdclass={"build_ext": BuildExtension},
)
