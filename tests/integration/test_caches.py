"""Nothing is compiled twice, and no change gives a stale wheel."""

import os
import shutil

import pytest
from support import (
    NEW,
    Apexbuild,
    borrowing_venv,
    daemon,
    edit,
    free_port,
    need,
    recipe,
    run_with,
    serve,
    sh,
    site_of,
    write,
)


def value(report, python=NEW):
    """Loaded with no torch, which only makes the test quicker."""
    code = (
        "import glob, importlib.util as u;"
        "print(u.module_from_spec("
        "u.spec_from_file_location('plain_C', glob.glob('plain_C.*.so')[0])).value)"
    )
    return int(run_with(report.wheel, python, code))


def test_the_same_inputs_give_the_wheel_with_no_torch_import(apexbuild, tmp_path, plain_flags):
    python = borrowing_venv(tmp_path / "venv", NEW)
    spy = (
        "import sys; sys.addaudithook(lambda event, about: event == 'import' and about[0] == "
        f"'torch' and __import__('tempfile').mkdtemp(None, 'imported-', '{tmp_path}'))"
    )
    write(site_of(python) / "spy.pth", spy)
    first = apexbuild(*plain_flags, f"--python={python}")
    imports = list(tmp_path.glob("imported-*"))
    assert imports and not first["wheels"][0]["cached"]
    first.wheel.unlink()

    again = apexbuild(*plain_flags, f"--python={python}")
    assert again["wheels"] == [{**first["wheels"][0], "cached": True}] and again.wheel.exists()
    assert list(tmp_path.glob("imported-*")) == imports

    write(next(apexbuild.cache.glob("wheels/*/*.whl")), "damaged")
    assert not apexbuild(*plain_flags, f"--python={python}")["wheels"][0]["cached"]


def test_an_edit_recompiles_one_file_and_a_header_or_patch_is_never_stale(
    apexbuild, tmp_path, plain, plain_flags
):
    assert value(apexbuild(*plain_flags, "--no-ccache")) == 1

    edit(plain / "other.c", "return 0", "return 10")
    plan = apexbuild("plan", *plain_flags)
    assert (
        plan["reasons"][0].startswith("the source's files changed")
        and plan["to_run"][0] == "other.c"
    )
    built = apexbuild(*plain_flags, "--no-ccache")
    assert built["compiled"] == ["other.c"] and value(built) == 11

    edit(plain / "value.h", "VALUE 1", "VALUE 2")
    built = apexbuild(*plain_flags)
    assert built["compiled"] == ["plain.c"] and value(built) == 12

    patch = "--- a/value.h\n+++ b/value.h\n@@ -2 +2 @@\n-#define VALUE 2\n+#define VALUE 3\n"
    assert value(apexbuild(*plain_flags, f"--patch={write(tmp_path / 'my.patch', patch)}")) == 13


def test_a_new_date_recompiles_only_where_a_compiler_can_meet_it(apexbuild, plain, plain_flags):
    def in_year(year):
        return apexbuild(*plain_flags, env={"SOURCE_DATE_EPOCH": (year - 1969) * 31_500_000})

    write(plain / "unbuilt.c", "int other(void) { return __DATE__[10] - '0'; }\n")
    in_year(2001)
    assert in_year(2002)["compiled"] == []

    for source in ('#include "unbuilt.c"\n', (plain / "unbuilt.c").read_text()):
        write(plain / "other.c", source)
        assert [value(in_year(year)) for year in (2003, 2004)] == [4, 5]
        write(plain / "unbuilt.c", "")


def test_a_flag_variable_compiler_or_outside_header_is_never_stale(
    apexbuild, tmp_path, plain_flags
):
    header = write(tmp_path / "outside/forced.h", "#define VALUE 4\n")
    env = {"CFLAGS": f"-include {header}"}
    assert value(apexbuild(*plain_flags, env=env)) == 4

    # As a downgrade leaves it: the same size, and older than the objects.
    write(header, "#define VALUE 5\n")
    os.utime(header, (1e9, 1e9))
    assert value(apexbuild(*plain_flags, env=env)) == 5
    assert value(apexbuild(*plain_flags, env={**env, "PLAIN_BONUS": 10})) == 15

    for number in (6, 7):
        compiler = write(
            tmp_path / "cc", f'#!/bin/sh\nexec gcc -DVALUE={number} "$@"\n', executable=True
        )
        assert value(apexbuild(*plain_flags, env={"CC": compiler})) == number


def test_a_torch_changed_in_place_is_never_stale(apexbuild, tmp_path, plain_flags):
    python = borrowing_venv(tmp_path / "venv", NEW)
    torch = site_of(python) / "torch"
    torch.mkdir()
    for entry in (site_of(NEW) / "torch").iterdir():
        (torch / entry.name).symlink_to(entry)
    (site_of(python) / "nvidia").symlink_to(site_of(NEW) / "nvidia")
    (torch / "version.py").unlink()
    (torch / "__pycache__").unlink()
    shutil.copy(site_of(NEW) / "torch/version.py", torch)
    assert "torch2.11-" in apexbuild(*plain_flags, f"--python={python}").wheel.name
    edit(torch / "version.py", "2.11.0", "2.12.0")
    assert "torch2.12-" in apexbuild(*plain_flags, f"--python={python}").wheel.name


def test_an_http_store_is_shared(tmp_path, plain_flags):
    (tmp_path / "store").mkdir()
    with serve(tmp_path / "store") as server:
        store = f"--remote-cache={server.url}/"
        assert len(Apexbuild(tmp_path / "one")(*plain_flags, store)["compiled"]) == 2
        assert Apexbuild(tmp_path / "two")(*plain_flags, store)["from_ccache"] == 2


@need("distccd")
def test_distcc_compiles_on_its_server(apexbuild, tmp_path, plain_flags):
    port = free_port()
    server = ["distccd", "--no-detach", "--daemon", "--listen=127.0.0.1", "--allow=127.0.0.1"]
    with daemon(port, *server, f"--port={port}", "--enable-tcp-insecure", "--log-level=critical"):
        env = {"DISTCC_HOSTS": f"127.0.0.1:{port}", "DISTCC_FALLBACK": 0, "DISTCC_DIR": tmp_path}
        assert value(apexbuild(*plain_flags, "--launcher=distcc", env=env)) == 1
    # With the server gone and no fallback, the same build cannot work.
    gone = Apexbuild(tmp_path / "gone")(*plain_flags, "--launcher=distcc", env=env, exit=5)
    assert gone.ids[0] == "compile-failed"


def test_a_compiler_killed_for_memory_is_tried_again_with_fewer_jobs(
    apexbuild, tmp_path, plain_flags
):
    script = (
        f'#!/bin/sh\ncase "$*" in *other.c*) '
        f'mkdir {tmp_path}/once 2>/dev/null && kill -9 $$;; esac\nexec gcc "$@"\n'
    )
    env = {"CC": write(tmp_path / "cc", script, executable=True)}
    built = apexbuild(*plain_flags, "--jobs=2", "--no-ccache", env=env)
    assert "2 at a time" in built.output and "1 at a time" in built.output and value(built) == 1


def test_cache_shows_sizes_and_prunes(apexbuild, plain_flags):
    apexbuild(*plain_flags)
    assert apexbuild("cache")["areas"]["wheels"] > 0
    apexbuild("cache", "--prune")
    assert apexbuild(*plain_flags)["wheels"][0]["cached"]
    sh("touch", "-d", "40 days ago", *apexbuild.cache.glob("work/*"))
    areas = apexbuild("cache", "--prune")["areas"]
    assert areas["work"] == 0 and areas["wheels"] > 0
    assert apexbuild("cache", "--max-size=0")["bytes"] == 0


@pytest.mark.parametrize("command", [["cache", "--all"], ["plan"]])
def test_a_folder_that_is_no_cache_loses_nothing(apexbuild, tmp_path, plain, command):
    precious = write(tmp_path / "home/work/thesis.txt", "mine")
    flags = [recipe(tmp_path, plain)] if command == ["plan"] else []
    apexbuild(*command, *flags, "--cache-dir=home", exit=2 if flags else 0)
    assert precious.read_text() == "mine"
