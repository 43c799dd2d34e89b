#!/usr/bin/env python3
"""Times doctor, explain and matrix --list. Its one argument is a Python that has torch."""

from __future__ import annotations

import json
import random
import sys
import tempfile
from pathlib import Path

from measure import PROGRAM, measure

LOG_BYTES = 100_000_000
LOG_LINES = [
    "[{0}/900] /usr/local/cuda/bin/nvcc -c csrc/kernel_{0}.cu -o build/temp/kernel_{0}.o "
    + "-I/opt/env/lib/python3.11/site-packages/torch/include " * 6,
    "csrc/mlp.cpp:{0}:21: warning: comparison of integer expressions of different signedness",
    "\x1b[01m\x1b[Kcsrc/mlp.cpp:{0}:\x1b[m\x1b[K note: in expansion of macro 'AT_ERROR'",
    "csrc/mlp.cpp:{0}:5: 警告：未使用的变量‘input_{0}’",
    "  {0} |   AT_DISPATCH_FLOATING_TYPES_AND_HALF(inputs[0].type(), name, [&] {{",
    "2025-01-01T00:00:{0}Z copying apex/amp/handle.py -> build/lib/apex/amp",
]
LAST_LINE = "nvcc fatal   : Unsupported gpu architecture 'compute_70'\n"


def best_of_three(name: str, *argv: object) -> None:
    print(f"{min(measure(argv, exits=(0, 3)) for _ in range(3))}  {name}", flush=True)


def main() -> None:
    python = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input")
        best_of_three("import torch", python, "-c", "import torch")
        best_of_three("doctor", PROGRAM, "doctor", f"--python={python}", f"--cache-dir={folder}/c")

        chance = random.Random(0)
        block = "".join(chance.choice(LOG_LINES).format(n) + "\n" for n in range(5000)).encode()
        for name, text in (("100 MB", block), ("one 100 MB line", block.replace(b"\n", b" "))):
            file.write_bytes(text * (LOG_BYTES // len(text) + 1) + LAST_LINE.encode())
            best_of_three(f"explain, {name}", PROGRAM, "explain", file)

        axes = {"python": 5, "torch": 10, "ref": 10}
        matrix = {axis: [f"3.{n}" for n in range(count)] for axis, count in axes.items()}
        file.write_text(json.dumps({"schema": 1, **matrix, "exclude": [{"ref": "none"}]}))
        best_of_three("matrix, 500 cells", PROGRAM, "matrix", file, "--list", "--json")


if __name__ == "__main__":
    main()
