#!/usr/bin/env python3
"""Times the work on a source of apex's size, and of 10 and 30 times that."""

from __future__ import annotations

import json
import random
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, measure

# apex 25.05 has about this many files and lines. Huawei's patch touches a tenth of the files.
FILES = 500
LINES = 200


def make_source(folder: Path, times: int) -> None:
    chance = random.Random(0)
    patch = []
    for number in range(FILES * times):
        name = f"{number % 50}/{number}.py"
        lines = [f"value_{n} = {chance.getrandbits(96)}\n" for n in range(LINES)]
        file = folder / "source" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines))
        if number % 10 == 0:
            patch += [f"--- a/{name}\n+++ b/{name}\n"]
            patch += [f"@@ -{n} +{n} @@\n-{lines[n + 5]}+changed\n" for n in range(1, LINES - 9, 4)]
    (folder / "moved.patch").write_text("".join(patch))
    recipe = {"schema": 1, "name": "scale", "source": {"url": "source"}}
    (folder / "recipe.json").write_text(json.dumps(recipe))
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run(["git", *identity, *words], cwd=folder / "source", check=True)


def main() -> None:
    source = ["--recipe=recipe.json", "--patch=moved.patch"]
    commands = {
        "repository and patch to a tree": ["source", *source, "--out=tree"],
        "folder to a bundle": ["bundle", "--recipe=recipe.json", "--source=tree", "--out=b.zip"],
        "bundle to a tree": ["source", "--bundle=b.zip", "--out=unpacked"],
    }
    for times in (1, 10, 30):
        with tempfile.TemporaryDirectory() as folder:
            make_source(Path(folder), times)
            for name, words in commands.items():
                cost = measure([PROGRAM, *words, "--cache-dir=cache"], Path(folder))
                print(f"{cost}  {times} times: {name}", flush=True)


if __name__ == "__main__":
    main()
