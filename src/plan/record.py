"""Runs a real setup.py, and writes down each compile and link in place of running it.

Commands leave by two doors: torch hands compiles to Ninja, and setuptools spawns links (and every
compile of a setup.py that does not use torch's BuildExtension). Both are watched.
"""

from __future__ import annotations

import ast
import contextlib
import ctypes
import email
import importlib
import inspect
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
import threading
import types
import warnings
from pathlib import Path
from typing import Any, Callable, NoReturn

import torch
from apexbuild_channel import announce, leave, reply, wait_for_request
from apexbuild_torch_facts import facts

announce(facts())  # It spares the probe an import of torch of its own.
REQUEST = wait_for_request()
TREE = REQUEST["tree"]
STAGING = Path(REQUEST["staging"])
STAND_IN_HOME = "/no-cuda-toolkit"
WINDOWS = os.name == "nt"

modules: list[dict[str, Any]] = []
variables_read: set[str] = set()
# `module` is set while this thread builds an extension. Whatever setup.py compiles at other
# times, such as a version probe, really runs.
building = threading.local()


def output_of(argv: list[str]) -> str:
    """Empty for a command that is neither a compile nor a link."""
    if "-o" in argv:
        return argv[argv.index("-o") + 1]
    matches = [re.fullmatch(r"(?:/Fo|/OUT:)(.+)", each) for each in argv if WINDOWS]
    return next((match[1] for match in matches if match), "")


def split_command(line: str) -> list[str]:
    if sys.platform != "win32":
        return shlex.split(line)
    split = ctypes.windll.shell32.CommandLineToArgvW
    split.restype = ctypes.POINTER(ctypes.c_wchar_p)
    count = ctypes.c_int()
    return list(split(line, ctypes.byref(count))[: count.value])


def spelled_out(argv: list[Any]) -> list[str]:
    """setuptools puts a long link into a response file, which it then deletes."""
    words = [str(argument) for argument in argv]
    if WINDOWS and len(words) == 2 and words[1].startswith("@"):
        lines = Path(words[1][1:]).read_text(encoding="utf-16").splitlines()
        return words[:1] + split_command(" ".join(["link", *lines]))[1:]
    return words


def record(argv: list[str]) -> None:
    building.module["commands"].append(argv)
    output = Path(output_of(argv))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.touch()


def is_recording() -> bool:
    return getattr(building, "module", None) is not None


def watch_setuptools() -> None:
    from setuptools.command.build_ext import build_ext

    build_extension = build_ext.build_extension

    def intercept(real: Callable[..., Any]) -> Callable[..., Any]:
        def spawn(argv: list[str], *rest: Any, **named: Any) -> Any:
            if is_recording() and output_of(spelled_out(argv)):
                return record(spelled_out(argv))
            return real(argv, *rest, **named)

        return spawn

    def build_one(self: Any, extension: Any) -> Any:
        for door in ("spawn", "call"):  # Newer setuptools uses the second.
            if hasattr(self.compiler, door) and door not in vars(self.compiler):
                setattr(self.compiler, door, intercept(getattr(self.compiler, door)))
        file = os.path.relpath(self.get_ext_fullpath(extension.name), self.build_lib)
        building.module = {"name": extension.name, "file": Path(file).as_posix(), "commands": []}
        modules.append(building.module)
        try:
            return build_extension(self, extension)
        finally:
            building.module = None

    build_ext.build_extension = build_one


def supply_pkg_resources() -> bool:
    """torch before 2.2 takes `packaging` from pkg_resources, which setuptools no longer has."""
    source = Path(torch.__file__).with_name("utils") / "cpp_extension.py"
    if b"from pkg_resources import packaging" not in source.read_bytes():
        return False
    with contextlib.suppress(ImportError):
        if hasattr(importlib.import_module("pkg_resources"), "packaging"):
            return False
    importlib.import_module("packaging.version")  # setuptools brings one, if there is no other.
    stand_in = sys.modules.setdefault("pkg_resources", types.ModuleType("pkg_resources"))
    vars(stand_in)["packaging"] = sys.modules["packaging"]
    return True


def watch_torch() -> None:
    from torch.utils import cpp_extension

    write_ninja_file = cpp_extension._write_ninja_file
    run_ninja = cpp_extension._run_ninja_build
    arch_flags = cpp_extension._get_cuda_arch_flags
    # torch does not quote every path for Ninja and the shell, so paths cross as plain tokens.
    paths: list[str] = []
    paths_lock = threading.Lock()

    def token(path: str, suffix: str = "") -> str:
        with paths_lock:
            paths.append(path)
            return f"/apexbuild-path-{len(paths) - 1}-{suffix}"

    def hide(argument: str) -> str:
        plain = split_command(argument)[0] if argument.startswith(("'", '"')) else argument
        if plain.startswith("-I"):
            return "-I" + token(plain[2:])
        return argument.replace("$", "$$")

    def reveal(argument: str) -> str:
        # On Windows torch makes a token absolute, which gives it a drive.
        pattern = r"(?:[A-Za-z]:\\|/)apexbuild-path-(\d+)-(\.\w+)?"
        return re.sub(pattern, lambda match: paths[int(match[1])], argument)

    def write(*positional: Any, **named: Any) -> Any:
        call = inspect.signature(write_ninja_file).bind(*positional, **named)
        for name, value in list(call.arguments.items()) if is_recording() else []:
            if name in ("sources", "objects"):
                call.arguments[name] = [
                    token(os.path.abspath(path), Path(path).suffix) for path in value
                ]
            elif name.endswith("cflags") and value:
                call.arguments[name] = [hide(flag) for flag in value]
        building.ninja_file = call.arguments["path"]
        return write_ninja_file(*call.args, **call.kwargs)

    def run(*positional: Any, **named: Any) -> Any:
        if not is_recording():
            return run_ninja(*positional, **named)
        commands = subprocess.check_output(["ninja", "-f", building.ninja_file, "-t", "commands"])
        nvcc = os.path.join(cpp_extension.CUDA_HOME or "", "bin", "nvcc")
        for line in commands.decode().replace(nvcc + " ", token(nvcc) + " ").splitlines():
            record([reveal(argument) for argument in split_command(line)])
        return None

    def lenient_arch_flags(*positional: Any, **named: Any) -> Any:
        try:
            return arch_flags(*positional, **named)
        except ValueError:  # nvcc may know a GPU that torch does not; a correction adds it.
            return []

    cpp_extension._write_ninja_file = write
    cpp_extension._run_ninja_build = run
    cpp_extension._get_cuda_arch_flags = lenient_arch_flags
    if REQUEST["cuda_home"]:
        cpp_extension.CUDA_HOME = REQUEST["cuda_home"]
    if REQUEST["accept_cuda"]:
        torch.version.cuda = REQUEST["accept_cuda"]
    if REQUEST["nvcc_stand_in"]:
        cpp_extension.CUDA_HOME = STAND_IN_HOME
        answer_for_nvcc(torch.version.cuda or "12.0")


def answer_for_nvcc(version: str) -> None:
    """apex asks nvcc for its version even when it builds no CUDA module."""
    check_output = subprocess.check_output

    def answer(argv: Any, *rest: Any, **named: Any) -> Any:
        if str(argv[0]).startswith(STAND_IN_HOME):
            return f"Cuda compilation tools, release {version}, V{version}.0\n"
        return check_output(argv, *rest, **named)

    subprocess.check_output = answer  # type: ignore[assignment]


def watch_environment() -> None:
    class Watched(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            # The caller, or the callers of get(), `in` and getenv().
            frames = [sys._getframe(1)]
            while frames[-1].f_back and frames[-1].f_code.co_name in (
                "get",
                "__contains__",
                "getenv",
            ):
                frames.append(frames[-1].f_back)
            if frames[-1].f_code.co_filename.startswith((TREE, "setup.py")):
                variables_read.add(name.upper() if WINDOWS else name)
            return super().__getitem__(name)

    os.environ.__class__ = Watched


def run_setup(arguments: list[str], setup: Callable[..., Any]) -> None:
    import setuptools

    setuptools.setup = setup
    sys.argv = ["setup.py", *arguments]
    runpy.run_path("setup.py", run_name="__main__")


class Declared(BaseException):
    """Ends a run of setup.py at its call of setup()."""


def declared_modules(options: list[str]) -> tuple[set[str], list[str], str]:
    """The modules that these options declare, the options left unread, and the warnings."""

    def stop(**attributes: Any) -> NoReturn:
        raise Declared({each.name for each in attributes.get("ext_modules") or []})

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            run_setup([*options, "build"], stop)
        except Declared as declared:
            about = [str(each.message) for each in said if options[-1] in str(each.message)]
            return declared.args[0], [each for each in sys.argv if each in options], " ".join(about)
    sys.exit("error: setup.py never calls setuptools.setup()")


def try_options() -> dict[str, dict[str, Any]]:
    """What each --ext option adds: setup.py drops some with only a warning."""
    if not REQUEST["options"]:
        return {}
    base = declared_modules(["--quiet", *REQUEST["setup_args"]])[0]
    tried = {}
    for option in REQUEST["options"]:
        try:
            names, unread, said = declared_modules([*REQUEST["setup_args"], option])
            tried[option] = {
                "modules": sorted(names - base),
                "unread": option in unread,
                "said": said,
            }
        except Exception as error:
            if not REQUEST["optional"]:
                raise
            errors = re.findall(r".*\berror: .*", str(error)) or [str(error)]
            tried[option] = {"modules": [], "unread": False, "said": errors[0].strip()[-300:]}
    return tried


def valid_version(version: str) -> str:
    """Makes what follows the release numbers a local version, unless PEP 440 allows it."""
    allowed = r"v?\d+(\.\d+)*([-._]?(a|b|rc|alpha|beta|pre|post|dev)\d*)*(\+.*)?"
    parts = re.fullmatch(r"(\d+(?:\.\d+)*)[-_.]?(.+)", version)
    return version if re.fullmatch(allowed, version) or not parts else f"{parts[1]}+{parts[2]}"


def first_code_line(file: Path) -> int:
    """Counted from 0: the docstring and __future__ imports must stay before it."""
    source = file.read_bytes()
    for index, node in enumerate(ast.parse(source).body):
        docstring = index == 0 and isinstance(node, ast.Expr)
        if not docstring and getattr(node, "module", None) != "__future__":
            decorators: list[ast.expr] = getattr(node, "decorator_list", [])
            return min([node.lineno, *(each.lineno for each in decorators)]) - 1
    return len(source.splitlines())


def requirements(distribution: Any) -> list[str]:
    lines = [str(each) for each in distribution.install_requires or []]
    for key, wanted in (distribution.extras_require or {}).items():
        extra, _, condition = key.partition(":")
        for requirement in wanted:
            name, _, marker = str(requirement).partition(";")
            markers = [f"({each.strip()})" for each in (marker, condition) if each]
            markers += [f'extra == "{extra}"'] if extra else []
            lines.append(f"{name.strip()}; {' and '.join(markers)}")
    return lines


def metadata(distribution: Any) -> dict[str, Any]:
    text = io.StringIO()
    distribution.metadata.write_pkg_file(text)
    entry_points = [file.read_text(encoding="utf-8") for file in STAGING.glob("*/entry_points.txt")]
    return {
        "name": distribution.get_name(),
        "version": distribution.get_version(),
        "fields": email.message_from_string(text.getvalue()).items(),
        "description": distribution.metadata.long_description or "",
        "requirements": requirements(distribution),
        "entry_points": "".join(entry_points),
        "packages": {
            file.parent.name: first_code_line(file) for file in STAGING.glob("lib/*/__init__.py")
        },
    }


def main() -> None:
    os.chdir(TREE)
    os.environ.update(REQUEST["environment"])
    sys.path[0] = TREE
    sys.path += REQUEST["extra_path"]
    import setuptools

    real_setup = setuptools.setup
    supplied = supply_pkg_resources()
    watch_setuptools()
    watch_torch()
    watch_environment()
    answer: dict[str, Any] = {"options": try_options(), "supplied_pkg_resources": supplied}

    def setup(**attributes: Any) -> Any:
        if "version" in attributes:
            answer["written_version"] = str(attributes["version"])
            attributes["version"] = valid_version(answer["written_version"])
        # Those are for building, and fetching them here would go around --offline.
        attributes.pop("setup_requires", None)
        distribution = real_setup(**attributes)
        answer["metadata"] = metadata(distribution)
        return distribution

    useful = [option for option, tried in answer["options"].items() if tried["modules"]]
    commands = ["egg_info", f"--egg-base={STAGING}", "build", f"--build-base={STAGING}"]
    commands += [f"--build-lib={STAGING / 'lib'}", f"--build-scripts={STAGING / 'scripts'}"]
    run_setup([*REQUEST["setup_args"], *useful, *commands], setup)
    if "metadata" not in answer:
        sys.exit("error: setup.py never calls setuptools.setup()")
    answer.update(modules=modules, variables_read=sorted(variables_read))
    reply(answer)
    leave()


if __name__ == "__main__":
    main()
