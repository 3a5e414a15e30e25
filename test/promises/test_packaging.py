"""What colcon and CMake need of setup.py."""

import runpy
import subprocess
import sys
from pathlib import Path

import setuptools

from support import ROOT


def described(script, monkeypatch):
    found = {}
    monkeypatch.setattr(setuptools, "setup", found.update)
    monkeypatch.chdir(script.parent)
    runpy.run_path(str(script))
    return found


def test_setup_runs_through_a_link_as_with_symlink_install(tmp_path, monkeypatch):
    (link := tmp_path / "setup.py").symlink_to(ROOT / "setup.py")
    assert described(link, monkeypatch)["long_description"].startswith("# memory_layer")


def test_the_header_is_installed_where_the_cmake_file_looks(monkeypatch):
    installed = dict(described(ROOT / "setup.py", monkeypatch)["data_files"])
    assert installed["include/memory_layer"] == ["include/memory_layer/reporter.hpp"]
    (config,) = map(Path, installed["share/memory_layer/cmake"])
    assert config.name == "memory_layerConfig.cmake"
    assert "${CMAKE_CURRENT_LIST_DIR}/../../../include" in config.read_text()


def test_every_file_of_the_package_is_installed(monkeypatch):
    found, package = described(ROOT / "setup.py", monkeypatch), ROOT / "memory_layer"
    patterns = found["package_data"]["memory_layer"]
    installed = {path for pattern in patterns for path in package.glob(pattern)}
    for name in found["packages"]:
        installed.update(ROOT.joinpath(*name.split(".")).glob("*.py"))
    built = (".pyc", ".so")
    files = {path for path in package.rglob("*") if path.is_file() and path.suffix not in built}
    assert files - installed == set()


def test_the_package_builds_with_no_c_compiler(tmp_path):
    command = [sys.executable, "setup.py", "build_ext", "-b", tmp_path, "-t", tmp_path]
    done = subprocess.run(command, cwd=ROOT, env={"CC": "no-compiler"}, capture_output=True)
    assert (done.returncode, list(tmp_path.rglob("*.so"))) == (0, []), done.stderr
    assert b"no-compiler" in done.stderr
