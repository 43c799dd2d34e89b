"""What apexbuild records is what a stock build runs."""

import json
import shutil
import sys

import pytest
from support import NEW, OLD, copy_fixture, need_nvcc, recipe, sh, with_pkg_resources, write

# Logs a compile or a link and makes its output; anything else goes to the real tool.
SPY = """#!{python}
import json, os, sys
if "-o" not in sys.argv or any(each.startswith("tiny.") for each in sys.argv):
    os.execv("{real}", ["{real}", *sys.argv[1:]])
with open("{log}", "a") as log:
    log.write(json.dumps(sys.argv) + "\\n")
open(sys.argv[sys.argv.index("-o") + 1], "w").close()
"""
BANNER = 'if "-V" in sys.argv or "--version" in sys.argv: sys.exit(print("release {}, V0"))\n'


def comparable(command, tree):
    """With no output, depfile or source, which a plan holds apart, and no build folder."""
    words = iter(command)
    kept = []
    for word in words:
        if word in ("-o", "-MF", "--dependency-output"):
            next(words)
        elif word.endswith(".o"):
            kept.append(word.rsplit("/", 1)[1])
        elif word not in ("-c", "-MMD", "-MD", "--generate-dependencies-with-compile"):
            kept.append(word.replace(str(tree), "TREE").replace("TREE/csrc/", "csrc/"))
    return (
        sorted(kept)
        if "-shared" in kept
        else [each for each in kept if not each.startswith("csrc/")]
    )


@need_nvcc
@pytest.mark.parametrize("python, cuda", [(OLD, "12.1"), (NEW, "13.0")])
def test_recorded_commands_equal_a_stock_builds(apexbuild, tmp_path, python, cuda):
    home = tmp_path / "cuda"
    for name in ("gcc", "g++", "nvcc"):
        spy = SPY.format(python=sys.executable, real=shutil.which(name), log=tmp_path / "log")
        if name == "nvcc":
            spy = spy.replace('if "-o"', BANNER.format(cuda) + 'if "-o"', 1)
        write(home / "bin" / name, spy, executable=True)
    write(home / "include/cuda_runtime.h", "")
    env = {"CC": home / "bin/gcc", "CXX": home / "bin/g++", "CUDA_HOME": home}
    env.update(TORCH_CUDA_ARCH_LIST="8.0;9.0+PTX", TORCH_NO_COMPILER_WRAPPER=1)
    tree = copy_fixture("upstream", tmp_path)
    options = ["--cpp_ext", "--cuda_ext"]

    plan = apexbuild(
        "plan",
        recipe(tmp_path, tree, setup_args=options),
        f"--python={python}",
        "--no-provision",
        env=env,
    )
    assert not (tmp_path / "log").exists()
    our_tree = next(apexbuild.cache.glob("work/*/src"))
    ours = [comparable(command, our_tree) for command in plan["recorded"]]

    env["PYTHONPATH"] = with_pkg_resources(tmp_path)
    sh(python, "setup.py", *options, "build", cwd=tree, env=env)
    stock = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert len(stock) == 11
    assert sorted(ours) == sorted(comparable(command, tree) for command in stock)
