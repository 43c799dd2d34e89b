#!/usr/bin/env python3
"""Times how long Ctrl-C takes to end every process of a build. Its arguments go to apexbuild."""

from __future__ import annotations

import signal
import subprocess
import sys
import tempfile
import time

from measure import PROGRAM


def processes_in(session: int) -> int:
    listing = subprocess.run(["ps", "-o", "stat=", "-s", str(session)], capture_output=True)
    return sum(not state.startswith(b"Z") for state in listing.stdout.split())


def main() -> None:
    for delay in (1, 3, 6, 12, 20):
        with tempfile.TemporaryDirectory() as folder:
            argv = [str(PROGRAM), *sys.argv[1:], f"--cache-dir={folder}/c", f"--out={folder}/o"]
            build = subprocess.Popen(argv, stderr=subprocess.DEVNULL, start_new_session=True)
            time.sleep(delay)
            count = processes_in(build.pid)
            start = time.monotonic()
            build.send_signal(signal.SIGINT)
            while processes_in(build.pid):
                time.sleep(0.01)
            seconds = time.monotonic() - start
            print(f"{seconds:6.2f} s for {count} processes, {delay} s in; exit code {build.wait()}")


if __name__ == "__main__":
    main()
