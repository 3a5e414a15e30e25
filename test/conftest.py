import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memory_layer.base.isolation import isolated
from memory_layer.config import snapshot
from support import ROOT, cli, cli_json, deprecations

os.environ["PYTHONWARNINGS"] = deprecations.for_child_processes()

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolation(monkeypatch, tmp_path):
    """Each test has its own ROS domain on this host, and its own ROS home."""
    # Humble's `launch` leaves a node's variables in this process, where os.environ can't see them.
    os.unsetenv(snapshot.VARIABLE)
    wanted = {**isolated(os.environ), "ROS_HOME": str(tmp_path / "ros_home")}
    for key in set(os.environ) - set(wanted):
        monkeypatch.delenv(key)
    for key, value in wanted.items():
        if os.environ.get(key) != value:
            monkeypatch.setenv(key, value)


def _skip_only_this_module(outcome, parent, **location):
    """ROS's `launch_testing` imports each module early. If one then skips, pytest 6 runs no test
    at all, and later versions none in that folder."""
    if outcome.excinfo and isinstance(outcome.excinfo[1], pytest.skip.Exception):
        outcome.force_result(pytest.Module.from_parent(parent, **location))


if hasattr(pytest, "version_tuple"):  # from pytest 7 on

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(module_path, parent):
        _skip_only_this_module((yield), parent, path=module_path)

else:

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(path, parent):
        _skip_only_this_module((yield), parent, fspath=path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two ROS tests at once might pick the same free domain, so only the core runs beside them."""
    for item in items:
        if ROOT / "test/ros" in Path(str(item.fspath)).parents:
            item.add_marker(pytest.mark.xdist_group("ros"))


@pytest.hookimpl(hookwrapper=True, optionalhook=True)
def pytest_timeout_set_timer(settings):
    """The time limit strikes again and again, since the clean-up after it may hang as well."""
    yield
    if settings.method == "signal":
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, 20)


def _forbid_skip(report):
    """CI may lack only what comes with a ROS install; a ROS install, only other tools."""
    excuses = ["outside data", "another middleware"]
    if not os.environ.get("MEMORY_LAYER_CI"):
        excuses += ["selenium", "chromium", "Qt", "package cyclonedds", "package eclipse-zenoh"]
        excuses += ["the compiled loop"]
    if not os.environ.get("MEMORY_LAYER_REQUIRE_ROS"):
        excuses += (
            ["only with a ROS install", "root", "test_msgs", "its package"]
            if os.environ.get("MEMORY_LAYER_CI")
            else [""]
        )
    if report.skipped and not any(excuse in str(report.longrepr) for excuse in excuses):
        report.outcome = "failed"
        report.longrepr = f"skipped, though it is required here: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _forbid_skip((yield).get_result())


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from support.browser import Browser

    opened = Browser(tmp_path_factory.mktemp("browser"))
    yield opened
    opened.driver.quit()


@pytest.fixture
def panel():
    from support.qt import Panel

    made = Panel()
    made.resize(1500, 800)
    made.show()
    yield made
    made.shut_down()
    made.close()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Its data directory, what it printed, and its cases by code."""
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    pytest.importorskip("mujoco", reason="the demo extra is not installed")
    folder = tmp_path_factory.mktemp("demo")
    printed = cli("demo", "--data-dir", folder).stdout
    return (
        folder,
        printed,
        {row["code"]: row["path"] for row in cli_json("cases", "--data-dir", folder)},
    )
