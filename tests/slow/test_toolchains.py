"""Managed Pythons, toolkits and sysroots, from conda-forge and PyPI."""

import shutil

import pytest
from support import FIXTURES, OLD, auditwheel_tag, contents, make_port, need, run_with, sh, unpack

pytestmark = need("micromamba")

USE = """
import torch, tiny_port
print(tiny_port.describe(torch.ones(1)))
try:
    tiny_port.refuse()
except RuntimeError as error:
    print(str(error).splitlines()[0])
"""
USED = "CPUFloatType cpu 1.5\nrefused 7"


def test_with_no_toolkit_one_command_gives_a_cuda_wheel(keeping, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/micromamba").symlink_to(shutil.which("micromamba"))
    env = {
        "CUDA_HOME": None,
        "PATH": f"{tmp_path}/bin:/usr/bin:/bin",
        "APEXBUILD_SYSTEM_ROOT": tmp_path,
    }
    flags = [
        f"--recipe={tmp_path}/r.json",
        f"--python={OLD}",
        "--only=tiny_scale",
        "--cuda-arch=8.0",
    ]
    text = (FIXTURES / "upstream.json").read_text()
    (tmp_path / "r.json").write_text(text.replace('"upstream"', f'"{FIXTURES}/upstream"'))

    for forbidding in ("--offline", "--no-provision"):
        refused = keeping(*flags, forbidding, "--cache-dir=empty", env=env, exit=3)
        assert f"{forbidding} forbids" in refused.finding("nvcc-not-found")["fix"]
    built = keeping(*flags, env=env)
    assert ".cu121.torch2.1-" in built.wheel.name
    assert built["wheels"][0]["checks"][0] == {
        "name": "load tiny_scale",
        "status": "passed",
        "detail": "",
    }
    assert not any(bytes(keeping.cache) in content for content in contents(built.wheel).values())


@pytest.mark.parametrize(
    "platform, glibc", [("manylinux2014_x86_64", "2_17"), ("manylinux_2_28_x86_64", "2_28")]
)
def test_a_sysroot_earns_the_tag_and_streams_and_exceptions_still_cross(
    keeping, tmp_path, platform, glibc
):
    wheel = keeping(make_port(tmp_path), f"--python={OLD}", f"--platform={platform}").wheel
    assert platform in wheel.name
    assert auditwheel_tag(wheel) <= f"manylinux_{glibc}_x86_64"
    assert "PATH" not in sh("readelf", "-d", *unpack(wheel).glob("*.so")).stdout
    assert run_with(wheel, OLD, USE) == USED


def test_python_3_8_builds_with_a_sysroot_although_it_has_no_crypt_h(keeping, tmp_path):
    flags = ["--python=3.8", "--torch=2.1.0", "--platform=manylinux2014_x86_64"]
    built = keeping(make_port(tmp_path), *flags)
    assert run_with(built.wheel, built["python"], USE) == USED


@need("qemu-aarch64")
def test_an_aarch64_wheel_computes_under_emulation(keeping, tmp_path):
    flags = ["--python=3.11", "--torch=2.1.0", "--platform=manylinux_2_28_aarch64"]
    built = keeping(make_port(tmp_path), *flags)
    assert auditwheel_tag(built.wheel).endswith("aarch64")
    assert run_with(built.wheel, built["python"], USE) == USED
