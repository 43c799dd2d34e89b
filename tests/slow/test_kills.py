"""SIGKILL at seeded moments in each stage. The next run must give the same bytes."""

import random
import shutil
import signal
import subprocess
import time

import pytest
from support import NEW, PROGRAM, Apexbuild, commit, copy_fixture, environment, recipe, serve, sh

KILLS_A_STAGE = 25
# What to remove so that a stage runs again, and the lines that come just before and after it.
STAGES = {
    "fetching": (["git"], "Fetching ", "Source: "),
    "provisioning": (["envs"], "Installing ", "Python 3"),
    "compiling": (["wheels", "work", "ccache"], "Compiling: ", "[3/3]"),
    "packing": (["wheels", "work"], "[3/3]", "Wheel: "),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    source = copy_fixture("plain", folder)
    # Enough to keep a fetch busy for a while.
    (source / "ballast").write_bytes(random.Random(0).randbytes(3 << 20))
    sh(NEW, "-m", "pip", "download", "--no-deps", "--dest", folder / "packages", "six")
    with serve(folder) as server:
        origin = {"url": f"{server.url}/plain", "commit": commit(source)}
        apexbuild = Apexbuild(folder / "site")
        flag = recipe(folder, origin, accelerator="none", build_requires=["six"])
        apexbuild.flags = [flag, f"--python={NEW}"]
        apexbuild.env = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": folder / "packages", "TMPDIR": folder}
        apexbuild.wheel = apexbuild(*apexbuild.flags, env=apexbuild.env).wheel.read_bytes()
        yield apexbuild


def start_stage(site, stage):
    areas, first_line, _ = STAGES[stage]
    for folder in (site.folder / "dist", *(site.cache / area for area in areas)):
        shutil.rmtree(folder, ignore_errors=True)
    build = subprocess.Popen(
        [PROGRAM, *site.flags, f"--cache-dir={site.cache}"],
        cwd=site.folder,
        env=environment(**site.env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    assert any(line.startswith(first_line) for line in build.stdout)
    return build


def duration_of(site, stage):
    with start_stage(site, stage) as build:
        start = time.monotonic()
        assert any(line.startswith(STAGES[stage][2]) for line in build.stdout)
        seconds = time.monotonic() - start
        build.stdout.read()
    return seconds


@pytest.mark.parametrize("stage", STAGES)
def test_every_rerun_gives_the_same_bytes(site, stage):
    chance = random.Random(stage)
    seconds = duration_of(site, stage)
    killed = 0
    while killed < KILLS_A_STAGE:
        with start_stage(site, stage) as build:
            time.sleep(chance.uniform(0, seconds))
            build.kill()
            # Half the time its children die with it, as when a container is stopped.
            if chance.random() < 0.5:
                sh("pkill", "-KILL", "--session", build.pid, check=False)
        killed += build.returncode == -signal.SIGKILL
        for wheel in site.folder.glob("dist/*.whl"):
            assert wheel.read_bytes() == site.wheel
        assert site(*site.flags, env=site.env).wheel.read_bytes() == site.wheel
