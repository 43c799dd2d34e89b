"""Input that is hostile, enormous, or saved in an unexpected way."""

import json
import random
import stat
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
from packaging.version import Version
from support import NEW, PROGRAM, Apexbuild, commit, contents, git, recipe, write

WHEEL = "a-1-cp311-cp311-linux_x86_64.whl"


@pytest.fixture
def capped(tmp_path):
    return Apexbuild(tmp_path, prefix=["prlimit", f"--as={512 << 20}", PROGRAM])


def zip_with(file, entries):
    """An entry whose name ends with @ is a symbolic link."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            entry = zipfile.ZipInfo(name.rstrip("@"))
            entry.external_attr = (stat.S_IFLNK if name.endswith("@") else stat.S_IFREG) << 16
            archive.writestr(entry, content)
    return file


def creating(name):
    return f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n"


@pytest.mark.parametrize("name", ["b/../outside/x", "{outside}/x", "b/link/x"])
def test_a_patch_cannot_write_outside_its_tree(apexbuild, tmp_path, plain, name):
    (tmp_path / "outside").mkdir()
    (plain / "link").symlink_to(tmp_path / "outside")
    patch = write(tmp_path / "p", creating(name.format(outside=tmp_path / "outside")))
    flags = [recipe(tmp_path, plain), f"--patch={patch}", "--out=tree"]
    assert apexbuild("source", *flags, exit=4).ids == ["unsafe-path"]
    assert not list((tmp_path / "outside").iterdir()) and not (tmp_path / "tree").exists()


@pytest.mark.parametrize("target, code", [("../outside", 2), ("{outside}", 2), ("link", 4)])
def test_an_overlay_cannot_write_outside_its_tree(apexbuild, tmp_path, plain, target, code):
    (tmp_path / "outside").mkdir()
    (plain / "link").symlink_to(tmp_path / "outside")
    overlays = {"apex": target.format(outside=tmp_path / "outside")}
    flag = recipe(tmp_path, plain, patch_sets=[{"url": str(plain), "overlays": overlays}])
    apexbuild("source", flag, "--out=tree", exit=code)
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    "entries", [{"source/../../x": ""}, {"/x": ""}, {"source/link@": "..", "source/link/x": ""}]
)
def test_a_bundle_or_a_wheel_cannot_write_outside_its_tree(apexbuild, tmp_path, plain, entries):
    made = contents(apexbuild("bundle", recipe(tmp_path, plain))["path"])
    bundle = zip_with(tmp_path / "bundle", {**made, **entries})
    refused = apexbuild("source", f"--bundle={bundle}", "--out=tree", exit=2)
    assert refused.ids[0] in ("bad-archive", "bad-bundle") and not list(tmp_path.rglob("x"))
    wheel = zip_with(tmp_path / WHEEL, {**entries, "a-1.dist-info/RECORD": ""})
    cause = apexbuild("verify", wheel, "--python=/usr/bin/python3", exit=6)["findings"][0]
    assert "outside its folder" in cause["message"] or "symbolic link" in cause["message"]


def test_a_branch_that_is_named_as_the_pinned_commit_is_refused(apexbuild, tmp_path, plain):
    commit(plain)
    git(plain, "update-ref", "refs/remotes/origin/" + "a" * 40, "HEAD")
    flag = recipe(tmp_path, {"url": str(plain), "commit": "a" * 40})
    assert apexbuild("source", flag, "--out=tree", exit=4).ids == ["commit-mismatch"]


def test_a_recipes_text_stays_text(apexbuild, tmp_path, plain):
    text = f"$(touch {tmp_path}/ran);`touch {tmp_path}/ran`<script>&\"'\x01"
    with open(plain / "setup.py", "r+") as setup:
        body = setup.read()
        setup.seek(0)
        setup.write(f"import sys; sys.argv.remove({text!r})\n{body}")
    recipe(tmp_path, plain, name=text, setup_args=[text], accelerator="none")
    cells = {"schema": 1, "recipe": ["recipe.json", "<b>&.json"], "python": str(NEW)}
    apexbuild("matrix", write(tmp_path / "matrix.json", json.dumps(cells)), exit=2)
    cases = list(ElementTree.parse(tmp_path / "dist/junit.xml").iter("testcase"))
    assert "<b>&.json" in cases[1].get("name") and cases[0].find("failure") is None
    apexbuild("index", "dist")
    page = (tmp_path / "dist/simple/index.html").read_text()
    assert "&#60;script" in page and "<script" not in page and not (tmp_path / "ran").exists()


def test_tokens_reach_neither_setup_py_nor_the_compilers(apexbuild, tmp_path, plain, plain_flags):
    spy = write(
        tmp_path / "cc", f'#!/bin/sh\nenv >>{tmp_path}/seen\nexec gcc "$@"\n', executable=True
    )
    with open(plain / "setup.py", "a") as setup:
        setup.write(f"os.system('env >>{tmp_path}/seen')\n")
    secrets = {"CI_JOB_TOKEN": "hunter22", "CI_REPOSITORY_URL": "https://ci:hunter33@example.org"}
    apexbuild(*plain_flags, env={"CC": spy, **secrets})
    seen = (tmp_path / "seen").read_text()
    assert "PYTHONHASHSEED" in seen and "SOURCE_DATE_EPOCH" in seen and "hunter" not in seen


@pytest.mark.parametrize(
    "content, words",
    [
        ("[" * 100000, "deeper than 32"),
        ("{" + ",".join(f'"{key}":0' for key in range(300000)) + "}", "20,000 values"),
        (" " * (5 << 20), "larger than 4 MiB"),
    ],
    ids=["deep", "wide", "large"],
)
def test_a_recipe_or_matrix_past_a_limit(capped, tmp_path, content, words):
    file = write(tmp_path / "file.json", content)
    for arguments in (["source", f"--recipe={file}", "--out=tree"], ["matrix", file]):
        assert words in capped(*arguments, exit=2)["findings"][0]["message"]


def test_a_patch_or_a_source_past_a_limit(capped, tmp_path, plain):
    flags = ["source", recipe(tmp_path, plain), "--out=tree"]
    assert "64 MiB" in capped(*flags, "--patch=/dev/zero", exit=2)["findings"][0]["message"]
    deep = write(tmp_path / "deep.patch", creating("b/" + "a/" * 100 + "x"))
    assert "64 deep" in capped(*flags, f"--patch={deep}", exit=4)["findings"][0]["message"]
    for gigabytes, code, cause in ((9, 4, "input-too-large"), (1, 3, "out-of-memory")):
        with open(plain / "checkpoint.pt", "wb") as sparse:
            sparse.truncate(gigabytes << 30)
        assert capped(*flags, exit=code).ids == [cause]


def test_a_small_repository_that_names_a_billion_files(capped, tmp_path, plain):
    commit(plain)
    entry = "100644 blob " + git(plain, "rev-parse", "HEAD:other.c")
    for _ in range(9):
        listing = "".join(f"{entry}\t{name}\n" for name in range(10))
        tree = subprocess.check_output(
            ["git", "mktree"], input=listing, text=True, cwd=plain
        ).strip()
        entry = f"040000 tree {tree}"
    origin = {"url": str(plain), "commit": git(plain, "commit-tree", "-m", "Wide", tree)}
    cause = capped("source", recipe(tmp_path, origin), "--out=tree", exit=4)["findings"][0]
    assert "200,000 files" in cause["message"]


def test_an_archive_or_its_json_past_a_limit(capped, tmp_path):
    with zipfile.ZipFile(tmp_path / "huge", "w") as archive:
        archive.writestr("bundle.json", "{}")
        archive.infolist()[0].file_size = 9 << 30
    assert capped("source", "--bundle=huge", "--out=tree", exit=2).ids == ["input-too-large"]
    nested = '{"format":' + "[" * 10**6 + "]" * 10**6 + "}"
    zip_with(tmp_path / "deep", {"bundle.json": nested})
    assert "32 levels" in capped("source", "--bundle=deep", "--out=tree", exit=2).output
    zip_with(tmp_path / WHEEL, {"a-1.dist-info/apexbuild.json": nested})
    assert "32 levels" in capped("index", ".", exit=6).output


def test_versions_are_ordered_as_packaging_orders_their_release_numbers(apexbuild, tmp_path):
    chance = random.Random(2026)

    def release():
        return ".".join(chance.choices(["0", "1", "2", "9", "10", "02"], k=chance.randint(2, 4)))

    # Each rewrite tells by applying whether torch is below its bound.
    bounds = [release() for _ in range(100)]
    source = write(tmp_path / "source/below", "").parent
    rewrites = [
        {
            "file": "below",
            "find": r"\z",
            "replace": f"{number} ",
            "reason": "",
            "torch": f"<{bound}",
        }
        for number, bound in enumerate(bounds)
    ]
    write(tmp_path / "rewrites.json", json.dumps(rewrites))
    flag = recipe(tmp_path, source, rewrites=["rewrites.json"])
    for round in range(40):
        torch = release() + chance.choice(["", "+cu121", "a0+32f93b1", ".dev20260101", ".post1"])
        apexbuild("source", flag, f"--torch={torch}", f"--out={round}")
        ours = [bounds[int(each)] for each in (tmp_path / f"{round}/below").read_text().split()]
        base = Version(Version(torch).base_version)
        assert ours == [bound for bound in bounds if base < Version(bound)]
