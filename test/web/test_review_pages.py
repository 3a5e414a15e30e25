"""The lists, reports, labels and comparisons of the console, with no nodes."""

import html
import io
import re
import shutil
import zipfile

import pytest

from memory_layer.cases import labels
from memory_layer.query import event_search
from memory_layer.report.templates import environment, translations
from memory_layer.timeline.log import LogReader
from memory_layer.web import listings
from memory_layer.web.rendering import PAGES
from support import biped, cli, cli_json, until
from support.console import HOSTILE, Console, Page


def listed(console, path):
    answer = console.ask(path)
    assert answer.status == 200, answer.text
    return re.findall(r'<td><a href="/cases/([^"]+)"><b>', answer.text)


@pytest.mark.parametrize(("size", "language"), [("desktop", "en"), ("phone", "zh")])
def test_from_a_bucket_to_a_labelled_report_and_a_comparison(
    browser, console, shift, size, language
):
    page, newest_drop = Page(browser, console, size), shift.cases()[2]
    (newest_drop / "labels.json").unlink(missing_ok=True)
    page.go("/")
    if language == "zh":
        page.click("#console-language")
    page.sees(".console-stale")
    assert page.run("return document.documentElement.lang") == language
    page.check("no-nodes")

    page.click("nav [href='/buckets']")
    page.sees("#console-buckets", HOSTILE)
    page.check("buckets")
    page.click("#console-buckets a")
    page.sees("#console-cases")
    assert page.texts("#console-cases b") == ["dropped"] * 3
    page.click(".console-filters summary")
    page.fill("form", version="v2")
    page.click(".console-filters button")
    until(lambda: len(page.texts("#console-cases b")) == 1, "the filtered list")
    assert re.fullmatch(r"/cases\?bucket=\w{8}&version=v2", page.address)
    page.check("cases")

    page.click("#console-cases a")
    page.sees("#verdict", "dropped")
    assert page.address == f"/cases/{newest_drop.name}"
    assert page.run("return document.documentElement.lang") == language
    page.check("report")
    suggested = cli_json("label", newest_drop)["suggested"]["severity"]
    labels.set_labels(newest_drop, labels.change({"replay": "on_site"}, "someone else", 1))
    page.fill("#console-labels", by="李娜")
    page.click("[data-accept=severity]")
    page.lacks("[data-accept=severity]")
    page.fill("#console-labels", cause="external", note=f"</textarea>{HOSTILE}\nsecond line")
    page.click("#console-labels [type=submit]")
    until(lambda: labels.labels_of(newest_drop).note, "the note")
    stored = labels.read_labels(newest_drop)
    found = [stored[key] for key in ("cause", "severity", "replay")]
    assert found == ["external", suggested, "on_site"]
    assert stored["history"][-1]["by"] == "李娜"
    browser.driver.refresh()
    assert page.run("return document.querySelector('textarea').value") == stored["note"]
    page.click("[href='#console-labels']")
    page.check("labels")

    page.click("[href^='/cases?with=']")
    page.sees("#console-cases", "second line")
    page.click("#console-cases input", 2)
    page.click("#console-compare button")
    page.sees("#settings", "v2")
    assert page.address == f"/compare?case={newest_drop.name}&case={shift.cases()[0].name}"
    page.check("comparison")

    page.click("nav [href='/events']")
    page.fill("form", type="fail", since="yesterdy")
    page.click(".console-filters button")
    page.sees(".console-problem", "'yesterdy' is not a time")
    page.fill("form", since="2020-01-01")
    page.click(".console-filters button")
    page.sees(".console-events", HOSTILE)
    assert set(page.texts(".console-events b")) == {"fail"}
    page.check("events")
    page.close()


@pytest.mark.parametrize(
    "wanted",
    [{}, {"code": "dropped"}, {"task": "t2"}, {"outcome": "Failed"}, {"label": "none"}],
)
def test_a_list_has_the_cases_that_the_command_line_gives(console, shift, wanted):
    options = [f"--{name}={value}" for name, value in wanted.items()]
    rows = cli_json("cases", *options, "--data-dir", shift.data_dir.path)
    query = "&".join(f"{name}={value}" for name, value in wanted.items())
    assert listed(console, f"/cases?{query}") == [row["case_id"] for row in rows][::-1] != []


def test_a_list_follows_cases_that_are_added_labelled_damaged_and_deleted(console, add_copy):
    before = listed(console, "/cases")
    copy = add_copy("copied")
    assert set(listed(console, "/cases")) == {*before, "copied"}
    labels.pin(copy)
    assert listed(console, "/cases?label=pinned") == ["copied"]
    (copy / "labels.json").write_text("[")
    assert "unreadable" in console.ask("/cases").text
    (copy / "case.json").write_text("{")
    assert listed(console, "/cases") == before
    assert "Cases that cannot be read: 1" in console.ask("/cases").text
    answer = console.ask("/cases/copied")
    assert (answer.status, "case.json" in answer.text) == (409, True)
    shutil.rmtree(copy)
    assert "cannot be read" not in console.ask("/cases").text


def test_the_pages_of_a_long_list_have_each_case_once(console, shift, add_copy):
    for number in range(listings.ROWS):
        add_copy(f"same-time-{number}")
    (link,) = re.findall(r'rel="next" href="([^"]+)"', console.ask("/cases?task=pick").text)
    found = listed(console, "/cases?task=pick") + listed(console, html.unescape(link))
    assert sorted(found) == [case.name for case in shift.cases()]


@pytest.mark.parametrize("patience", [0, 60])
def test_a_search_of_the_log_goes_on_where_it_stopped(shift, monkeypatch, patience):
    monkeypatch.setattr(event_search, "_STEP", 7)
    monkeypatch.setattr(event_search, "_PATIENCE", patience)
    with LogReader(shift.data_dir.log) as log:
        pages = [event_search.search_events(log, {"phase": "grasp"}, None, 4)]
        while pages[-1].before:
            pages.append(event_search.search_events(log, {"phase": "grasp"}, pages[-1].before, 4))
        assert [e for page in pages for e in page.events] == log.latest(None, phase="grasp")[::-1]
    assert any(page.stopped_at for page in pages) == (patience == 0)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/cases?outcome=faild", 400, "did you mean failed"),
        ("/buckets?since=1h&until=2h", 400, "since must be earlier"),
        ("/cases?page=-1", 400, "not a whole number"),
        (f"/events?before={10**30}", 400, "not a whole number"),
        ("/cases/19990101", 404, "there is no case"),
        ("/cases/2", 404, "matches 4 cases"),
        ("/compare?case=x", 400, "needs two cases"),
    ],
)
def test_a_wrong_address_gets_its_cause(console, path, status, cause):
    answer = console.ask(path)
    assert (answer.status, cause in answer.text) == (status, True)


def test_a_wrong_label_or_command_gets_its_cause_and_changes_nothing(console, shift):
    case = shift.cases()[0]
    answer = console.ask(f"/cases/{case.name}/labels", {"cause": "gremlins", "note": "x"})
    assert (answer.status, "unknown cause 'gremlins'" in answer.text) == (409, True)
    assert labels.labels_of(case).note is None
    assert console.ask("/command", {"op": "start", "task": "pick"}).status == 400
    assert "is not running" in console.ask("/command", {"op": "takeover"}).text


def test_the_download_is_the_whole_case(console, shift, tmp_path):
    case = shift.cases()[0]
    answer = console.ask(f"/cases/{case.name}/bag.zip")
    assert f'filename="{case.name}.zip"' in answer.headers["Content-Disposition"]
    (saved := tmp_path / "bag.zip").write_bytes(answer.content)
    assert "unzip it" in cli("import", saved, "--data-dir", tmp_path / "new", check=False).stderr
    zipfile.ZipFile(io.BytesIO(answer.content)).extractall(tmp_path)
    unpacked = {path.name: path.read_bytes() for path in (tmp_path / case.name).iterdir()}
    assert unpacked == {path.name: path.read_bytes() for path in case.iterdir()}


def test_a_given_urdf_is_for_the_cases_that_have_no_usable_model(tmp_path):
    served, urdf = tmp_path / "served", tmp_path / "robot.urdf"
    for name, own in {"bare": None, "broken": "<robot", "own": biped.URDF}.items():
        shutil.copytree(biped.short_case(tmp_path / name, urdf=own).folder, served / "cases" / name)
    urdf.write_text("<sdf/>")
    refused = cli("serve", "--data-dir", served, "--urdf", urdf, check=False)
    assert (refused.returncode, "robot.urdf: cannot read the URDF" in refused.stderr) == (1, True)
    urdf.write_text(biped.URDF.replace("left_knee", "given_knee"))
    with Console("--data-dir", served, "--urdf", urdf) as console:
        given = {
            n: "given_knee" in console.ask(f"/cases/{n}").text for n in ("bare", "broken", "own")
        }
    assert given == {"bare": True, "broken": True, "own": False}


def test_the_browsers_language_is_used_until_one_is_chosen(console):
    chinese = {"Accept_Language": "de, zh-CN;q=0.9, en;q=0.8"}
    assert "故障分组" in console.ask("/cases", **chinese).text
    cookie = console.ask("/cases?lang=en").headers["Set-Cookie"].split(";")[0]
    assert "故障分组" not in console.ask("/cases", Cookie=cookie, **chinese).text


def test_every_text_has_its_chinese_with_the_same_values():
    sources = (path.read_text() for path in PAGES.rglob("*.html"))
    found = (
        each for text in sources for _, _, each in environment("en").extract_translations(text)
    )
    texts = {text for each in found for text in ([each] if isinstance(each, str) else each) if text}
    chinese = translations("zh", PAGES)
    assert "Take over" in texts
    assert texts - chinese.keys() == set()
    for text in texts:
        assert set(re.findall(r"%\S{0,20}?\)s", text)) == set(
            re.findall(r"%\S{0,20}?\)s", chinese[text])
        )
