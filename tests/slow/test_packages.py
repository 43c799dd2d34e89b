"""apexbuild's own packages and containers, each used with the checkout out of sight."""

import os
import shutil

import pytest
from support import (
    NEW,
    PROGRAM,
    ROOT,
    TOOLS,
    Apexbuild,
    copy_fixture,
    make_port,
    need,
    recipe,
    sh,
    site_of,
    unpack,
    write,
)

DEMO = ["--target=demo", f"--python={NEW}", "--offline"]
HIDE_CHECKOUT = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT]


def builds_the_demo(folder, program):
    apexbuild = Apexbuild(folder, prefix=[*HIDE_CHECKOUT, program])
    assert apexbuild.text("--version").stdout == sh(PROGRAM, "--version").stdout
    assert apexbuild(*DEMO).wheel.name.startswith("apexdemo-")


@pytest.fixture(scope="module")
def static():
    sh(ROOT / "scripts/package", "static")
    return next(ROOT.glob("dist/apexbuild-linux-*"))


@pytest.fixture(scope="module")
def old_torch(old_system):
    """A folder that gives the old system's Python 3.9 a torch."""
    site = TOOLS / "torch-for-3.9"
    if not (site / "torch").exists():
        target = ["--target", site, "--python-version=3.9", "--only-binary=:all:"]
        sh(NEW, "-m", "pip", "install", *target, "torch==1.11.0", "setuptools<70")
    return site


def inside(system, *folders):
    binds = [word for folder in folders for word in ("--bind", folder, folder)]
    return ["bwrap", "--bind", system, "/", "--dev", "/dev", "--proc", "/proc", *binds]


def test_cmake_install(tmp_path):
    sh("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    builds_the_demo(tmp_path, tmp_path / "prefix/bin/apexbuild")


def test_the_deb(tmp_path):
    sh(ROOT / "scripts/package", "deb")
    deb = next(ROOT.glob("dist/*.deb"))
    assert "libgit2" in sh("dpkg-deb", "--field", deb, "Depends").stdout
    sh("dpkg-deb", "--extract", deb, tmp_path / "deb")
    builds_the_demo(tmp_path, tmp_path / "deb/usr/bin/apexbuild")


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip_install(tmp_path, static, origin):
    package = (
        next(ROOT.glob("dist/apexbuild-*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    )
    sh(NEW, "-m", "venv", tmp_path / "venv")
    sh(tmp_path / "venv/bin/pip", "install", package)
    builds_the_demo(tmp_path, tmp_path / "venv/bin/apexbuild")


def test_the_static_binary_builds_the_demo_on_an_old_system(
    tmp_path, static, old_system, old_torch
):
    program = shutil.copy(static, tmp_path / "apexbuild")
    apexbuild = Apexbuild(tmp_path, prefix=[*inside(old_system, tmp_path, old_torch), program])
    env = {"PYTHONPATH": old_torch, "PATH": "/usr/bin:/bin"}
    assert "-cp39-" in apexbuild("--target=demo", "--offline", env=env).wheel.name
    for encoding in ("utf-16", "gbk"):
        (tmp_path / "log").write_bytes("错误：cusparse.h：没有那个文件或目录".encode(encoding))
        assert apexbuild("explain", "log").ids == ["cuda-headers-missing"]


@need("micromamba")
def test_a_manylinux_wheel_loads_under_an_older_glibc_and_a_plain_one_does_not(
    keeping, tmp_path, old_system
):
    flags = [make_port(tmp_path), "--python=3.9", "--torch=1.11.0"]

    def load(built):
        python = TOOLS / built["python"]
        folder = unpack(built.wheel)
        code = "import torch, tiny_port; print(tiny_port.describe(torch.ones(1)))"
        argv = [*inside(old_system, folder, site_of(python)), "/usr/bin/python3", "-c", code]
        return sh(*argv, cwd=folder, env={"PYTHONPATH": site_of(python)}, check=False)

    assert (
        load(keeping(*flags, "--platform=manylinux2014_x86_64")).stdout == "CPUFloatType cpu 1.5\n"
    )
    assert "not found (required by" in load(keeping(*flags)).stderr


@need("podman")
def test_podman_builds_an_image_and_a_wheel_in_it(tmp_path, old_system, old_torch):
    # Where this runs inside a container itself, podman's defaults ask for more than it may have.
    settings = (
        '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
        f'env = ["PATH=/usr/bin:/bin", "PYTHONPATH={old_torch}"]\n'
        f'volumes = ["{old_torch}:{old_torch}"]\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
    )
    env = {
        "CONTAINERS_CONF": write(tmp_path / "containers.conf", settings),
        "APEXBUILD_CONTAINER_ENGINE": "podman",
    }
    sh(
        "sh",
        "-c",
        'tar -C "$0" -c . | podman import - localhost/apexbuild-test-base',
        old_system,
        env=env,
    )
    proxy = "http://me:hunter22@127.0.0.1:9"
    env["https_proxy"] = proxy
    dockerfile = ["--file", ROOT / "docker/manylinux-x86_64.Dockerfile", "--network=none"]
    base = "--build-arg=BASE_IMAGE=localhost/apexbuild-test-base"
    sh("podman", "build", *dockerfile, base, "--tag=localhost/apexbuild-test", tmp_path, env=env)
    assert "hunter22" not in sh("podman", "inspect", "localhost/apexbuild-test", env=env).stdout

    apexbuild = Apexbuild(tmp_path / "a b,c: 中文")
    tree = copy_fixture("plain", tmp_path)
    with open(tree / "setup.py", "a") as setup:
        setup.write(f"assert os.environ['https_proxy'] == {proxy!r}\n")
    built = apexbuild(
        recipe(apexbuild.folder, tree), "--container=localhost/apexbuild-test", "--offline", env=env
    )
    assert "-cp39-" in built.wheel.name and built.wheel.stat().st_uid == os.getuid()
    assert "hunter22" not in built.output


@need("micromamba")
def test_actionlint_accepts_the_workflows():
    if not (TOOLS / "actionlint").exists():
        sh(
            "micromamba",
            "create",
            "-qy",
            "-p",
            TOOLS / "actionlint",
            "-c",
            "conda-forge",
            "actionlint",
        )
    sh(
        TOOLS / "actionlint/bin/actionlint",
        ROOT / "docs/examples/github-actions.yml",
        ROOT / ".github/workflows/windows.yml",
    )
