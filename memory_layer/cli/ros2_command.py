"""`ros2 memory VERB`."""

import argparse

from ros2cli.command import CommandExtension

from memory_layer.cli.main import main


class MemoryCommand(CommandExtension):
    """A black box and task memory: status, events, cases and more."""

    def add_arguments(self, parser: argparse.ArgumentParser, cli_name: str) -> None:
        parser.prefix_chars = "\0"  # every option, --help too, is the verb's to read
        parser._option_string_actions.clear()
        parser.add_argument("arguments", nargs=argparse.REMAINDER)

    def main(self, *, parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
        return main(args.arguments, "ros2 memory")
