"""Each verb's `--help` has an example that parses, and explains every option."""

import inspect
import shlex

import click
import pytest

from memory_layer.cli.verbs import _verbs
from support import surface

VERBS = {words: command for words, command in surface.commands() if words}


def parse(example):
    """Converts no value, so the files that an example names need not exist."""
    command, words = _verbs, shlex.split(example)[1:]
    while isinstance(command, click.Group) and words:
        command = command.get_command(click.Context(command), words.pop(0))
        assert command, example
    values, extra, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert extra == [], example
    for parameter in command.params:
        if parameter.required:
            value = values.get(parameter.name)
            assert isinstance(value, str | tuple | list), (example, parameter.name)
            assert value, (example, parameter.name)


@pytest.mark.parametrize("verb", VERBS)
def test_the_help_has_a_sentence_and_then_examples_that_parse(verb):
    summary, examples, *_ = inspect.cleandoc(VERBS[verb].help).split("\n\n")
    assert summary.endswith(".")
    no_wrap, heading, *lines = examples.splitlines()
    assert (no_wrap, heading) == ("\b", "Examples:")
    assert lines
    for line in lines:
        assert f"{line} ".startswith(f"  memory-layer {verb} ")
        parse(line)


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_has_a_help_text(verb):
    options = [each for each in VERBS[verb].params if isinstance(each, click.Option)]
    assert [option.name for option in options if not option.help] == []
