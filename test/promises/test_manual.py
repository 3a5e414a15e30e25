"""The manual's files are valid, its commands exist, and its links lead somewhere."""

import re
import shlex
from typing import get_args

import click
import pytest
import yaml

from memory_layer.cli.verbs import _MODULES, _verbs
from memory_layer.config.document import Document
from memory_layer.config.loading import is_table, load_config
from memory_layer.config.model import Config
from memory_layer.signals.settings import SignalKind
from memory_layer.tasks.table import Table
from memory_layer.timeline.listeners import ListenerSettings
from support.manual import PAGES, blocks, lines


def every(find, *languages):
    found = [(page, text) for page in PAGES for text in find(page, *languages)]
    assert found
    return found


def test_each_yaml_example_is_valid_beside_the_signals_that_the_manual_defines(tmp_path):
    (signals,) = (text for text in blocks("signals", "yaml") if text.startswith("signals:"))
    for _, text in every(blocks, "yaml"):
        (path := tmp_path / "example.yaml").write_text(text)
        if is_table(Document(path)):
            Document(path).parse(Table)
            example = {"tasks": [str(path)]}
        else:
            Document(path).parse(Config)
            example = yaml.safe_load(text)
        known = yaml.safe_load(signals)["signals"] | example.get("signals", {})
        whole = {"profile": "unitree_g1", **example, "signals": known}
        (path := tmp_path / "whole.yaml").write_text(yaml.safe_dump(whole))
        load_config(path)


def test_each_command_and_option_in_the_examples_exists():
    for page, line in every(lines, "sh", "console"):
        if line.startswith("memory-layer "):
            command, words = _verbs, shlex.split(line, comments=True)[1:]
            while isinstance(command, click.Group) and words and not words[0].startswith("-"):
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, (page, line)
            if not isinstance(command, click.Group):
                command.make_parser(click.Context(command)).parse_args(words)


def test_each_verb_is_in_the_list_of_verbs():
    assert [verb for verb in _MODULES if f"`{verb}`" not in PAGES["cli"].read_text()] == []


def test_each_kind_of_signal_and_listener_is_described():
    assert [k for k in get_args(SignalKind) if f"`{k}`" not in PAGES["signals"].read_text()] == []
    section = PAGES["configuration"].read_text().split("## Listeners")[1].split("\n## ")[0]
    assert [key for key in ListenerSettings.model_fields if key not in section] == []


@pytest.mark.parametrize("page", ["README", "tutorial"])
def test_a_chinese_page_has_the_commands_output_and_figures_of_the_english(page):
    def examples(name):
        found = lines(name, "sh", "console", "text", "yaml")
        return [re.sub(r"\s+# .*", "", line) for line in found]

    def figures(name):
        return re.findall(r"[\d.]+(?:%| MB)", PAGES[name].read_text())

    assert examples(f"{page}.zh-CN") == examples(page)
    assert set(figures(f"{page}.zh-CN")) == set(figures(page))


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    prose = "".join(PAGES[page].read_text().split("```")[::2])
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link
