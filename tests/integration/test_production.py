"""Matrices, indexes, prebuilt wheels and bundles."""

import json
import shutil
import zipfile
from xml.etree import ElementTree

import pytest
from support import (
    NEW,
    OLD,
    PROGRAM,
    TOOLS,
    Apexbuild,
    commit,
    contents,
    copy_fixture,
    recipe,
    serve,
    sh,
    write,
)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """A matrix of two torch versions that has run, with a third cell that failed."""
    apexbuild = Apexbuild(tmp_path_factory.mktemp("farm"))
    folder = apexbuild.folder
    source = {"url": "plain", "commit": commit(copy_fixture("plain", folder))}
    apexbuild.recipe = recipe(folder, source, accelerator="ascend", local_version="ascend")
    matrix = {
        "schema": 1,
        "recipe": "recipe.json",
        "python": [str(OLD), "/<no> & python", str(NEW)],
    }
    write(folder / "matrix.json", json.dumps(matrix))
    apexbuild.first = apexbuild(
        "matrix", "matrix.json", exit=3, env={"GITHUB_STEP_SUMMARY": folder / "summary"}
    )
    apexbuild.index = apexbuild("index", "dist")
    return apexbuild


def test_a_failed_cell_stops_no_other_and_one_name_is_kept_twice(farm):
    assert [cell["ok"] for cell in farm.first["cells"]] == [True, False, True]
    wheels = [wheel["path"].split("/")[-2:] for wheel in farm.first["wheels"]]
    assert [folder for folder, _ in wheels] == ["torch2.1-ascend", "torch2.11-ascend"]
    assert wheels[0][1] == wheels[1][1]
    failures = ElementTree.parse(farm.folder / "dist/junit.xml").findall("testcase[failure]")
    assert [case.get("name").split("python=")[1] for case in failures] == ["/<no> & python"]
    assert (farm.folder / "summary").read_text().count("| built |") == 2


def test_a_rerun_resumes(farm):
    assert [wheel["cached"] for wheel in farm("matrix", "matrix.json", exit=3)["wheels"]] == [
        True,
        True,
    ]


def test_a_listed_cells_flags_give_the_same_build(farm):
    cells = farm("matrix", "matrix.json", "--list")["cells"]
    assert farm(*cells[0]["flags"], "--out=single")["wheels"][0]["cached"]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_printed_command_installs_the_right_wheel(farm, installer):
    with serve(farm.folder / "dist") as server:
        commands = farm("index", "dist", f"--url={server.url}")["commands"]
        for command, torch in zip(commands, ("2.1.0", "2.11.0"), strict=True):
            assert (
                command.endswith(" apex==0.1+ascend")
                and command in (farm.folder / "dist/simple/index.html").read_text()
            )
            target = farm.folder / installer / torch
            tool = [TOOLS / "test/bin" / installer, *(["pip"] if installer == "uv" else [])]
            sh(
                *tool,
                *command.split()[1:],
                "--no-cache-dir",
                "--target",
                target,
                env={"UV_PYTHON": NEW},
            )
            assert f'TORCH = "{torch}' in (target / "_apex_build.py").read_text()


def test_prebuilt_needs_no_source_or_compiler(farm, tmp_path):
    with serve(farm.folder / "dist") as server:
        flags = [farm.recipe, f"--python={OLD}", f"--prebuilt={server.url}/simple/"]
        got = Apexbuild(tmp_path)(*flags, f"--source={server.url}/absent", env={"CXX": "absent"})
    assert got["prebuilt"] and got["wheels"][0]["sha256"] == farm.first["wheels"][0]["sha256"]


def test_prebuilt_builds_only_when_there_is_really_none(farm, tmp_path):
    shutil.copytree(farm.folder / "dist/simple", tmp_path / "simple")
    with serve(tmp_path) as server:
        flags = [farm.recipe, f"--python={OLD}", f"--prebuilt={server.url}", "--out=got"]
        assert not farm(*flags, "--debug")["prebuilt"]
        write(next(tmp_path.glob("simple/torch2.1-*/apex/*.whl")), "altered")
        assert farm(*flags, exit=6).ids[0] == "prebuilt-hash-mismatch"
        server.status = 500
        assert farm(*flags, exit=4).ids[0] == "network-http-error"


def test_index_leaves_a_folder_that_is_not_its_own(apexbuild, tmp_path):
    mine = write(tmp_path / "simple/mine.txt", "mine")
    assert apexbuild("index", ".", exit=2).ids == ["folder-not-ours"] and mine.exists()


@pytest.mark.skipif(
    sh("unshare", "-rn", "true", check=False).returncode != 0,
    reason="network namespaces are not allowed here",
)
def test_a_bundle_builds_the_same_wheel_with_no_network(farm, tmp_path):
    farm("bundle", farm.recipe, f"--out={tmp_path}/site.apexbundle")
    cut_off = Apexbuild(tmp_path, prefix=("unshare", "-rn", PROGRAM))
    built = cut_off("--bundle=site.apexbundle", "--offline", f"--python={OLD}")
    assert built["wheels"][0]["sha256"] == farm.first["wheels"][0]["sha256"]

    with zipfile.ZipFile(tmp_path / "altered.apexbundle", "w") as archive:
        for name, content in {
            **contents(tmp_path / "site.apexbundle"),
            "source/other.c": "",
        }.items():
            archive.writestr(name, content)
    assert cut_off("--bundle=altered.apexbundle", exit=2).ids == ["bad-bundle"]
