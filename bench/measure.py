"""Times a whole command, with all its children."""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Sequence

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("APEXBUILD_PROGRAM", str(ROOT / "build/apexbuild"))


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int  # The most resident bytes that the process tree held at one time.

    def __str__(self) -> str:
        return f"{self.wall:8.2f} s {self.cpu:8.1f} CPU s {self.memory / 1e6:7.0f} MB"


def resident_bytes(process: int) -> int:
    try:
        own = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize()
        lists = [file.read_text() for file in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:  # It has just ended.
        return 0
    return own + sum(resident_bytes(int(child)) for child in " ".join(lists).split())


def measure(argv: Sequence[object], folder: Path = ROOT, exits: Sequence[int] = (0,)) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.monotonic()
        child = subprocess.Popen(list(map(str, argv)), cwd=folder, stdout=output, stderr=output)
        memory = 0
        while True:
            ended, status, usage = os.wait4(child.pid, os.WNOHANG)
            wall = time.monotonic() - start
            if ended:
                break
            memory = max(memory, resident_bytes(child.pid))
            time.sleep(min(0.2, 0.002 + wall / 100))
        if not os.WIFEXITED(status) or os.WEXITSTATUS(status) not in exits:
            output.seek(0)
            sys.exit(f"{argv} failed:\n{output.read().decode(errors='replace')[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, memory)
