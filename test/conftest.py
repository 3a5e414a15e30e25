import os

import pytest
from hypothesis import HealthCheck, settings

from memory_layer.demo.isolation import isolated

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
    wanted = {**isolated(os.environ), "ROS_HOME": str(tmp_path / "ros_home")}
    for key in set(os.environ) - set(wanted):
        monkeypatch.delenv(key)
    for key, value in wanted.items():
        if os.environ.get(key) != value:
            monkeypatch.setenv(key, value)


def _forbid_skip(report):
    """With a full ROS installed, nothing but the outside recordings may be missing."""
    required = os.environ.get("MEMORY_LAYER_REQUIRE_ROS")
    if required and report.skipped and "outside data" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped, though MEMORY_LAYER_REQUIRE_ROS is set: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _forbid_skip((yield).get_result())
