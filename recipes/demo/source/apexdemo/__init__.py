"""The demo of apexbuild."""

from apexdemo_C import scale

__all__ = ["scale"]
