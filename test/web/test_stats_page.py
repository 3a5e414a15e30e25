"""The console's statistics."""

import pytest

from support import cli_json, work_weeks
from support.console import HOSTILE, Console, Page


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weeks")
    robot, _ = work_weeks.two_versions(folder, 100)
    work_weeks.work(robot, HOSTILE, 8, 0.3)
    with Console("--data-dir", folder) as served:
        yield served, folder


@pytest.mark.parametrize(("size", "language"), [("desktop", "en"), ("phone", "zh")])
def test_it_charts_the_days_groups_the_figures_and_compares_versions(
    browser, weeks, size, language
):
    page = Page(browser, weeks[0], size)
    page.go(f"/buckets?lang={language}")
    page.sees("#console-buckets", "slip")  # though it has no case
    page.click("nav [href='/stats']")
    page.sees("#console-versions", "too few runs")
    days = cli_json("stats", "--by", "day", "--data-dir", weeks[1])
    heights = page.run(
        "return [...document.querySelectorAll('.console-trend:first-child circle')]"
        ".map(point => parseFloat(point.getAttribute('cy')))"
    )
    assert heights == pytest.approx([100 - 100 * day["success_rate"] for day in days], abs=0.01)
    page.check("stats")
    page.click(".console-groups [href*='phase']")
    page.sees("#console-stats", "grasp")
    page.fill("#console-versions", a="v1", b="v2")
    page.click("#console-versions button")
    page.sees("#console-versions", "v1 is better than v2 in pick/grasp")
    assert page.address == "/stats?by=phase&a=v1&b=v2#console-versions"
    page.check("stats-compared")
    page.close()


def test_a_wrong_grouping_or_version_is_named(weeks):
    assert "did you mean phase" in weeks[0].ask("/stats?by=phse").text
    assert "two different" in weeks[0].ask("/stats?a=v1&b=v1").text
    assert "no such tasks" in weeks[0].ask("/stats?task=none").text
