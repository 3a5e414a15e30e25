"""The manual's examples, and a shell to type them in."""

import os
import re
import shlex
import site
import subprocess
import sys

from support import ROOT

PAGES = {path.stem: path for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def lines(page, *languages):
    return "".join(blocks(page, *languages)).replace("\\\n", "").splitlines()


class Shell:
    """In a stand-in for the repository's folder. `names` fill the manual's CASE and the like."""

    def __init__(self, folder, **names):
        self.folder, self.names = folder, names
        (folder / "memory_layer").symlink_to(ROOT / "memory_layer")

    def type(self, line):
        """A line whose comment says "fails" must fail."""
        filled = re.sub(r"\b[A-Z_]+\b", lambda m: str(self.names.get(m[0], m[0])), line)
        verb = f'memory-layer() {{ {shlex.quote(sys.executable)} -m memory_layer "$@"; }}'
        return self._run(["bash", "-c", f"{verb}\n{filled}"], fails=line.endswith("# fails"))

    def python(self, code):
        return self._run([sys.executable, "-c", code], fails=False)

    def _run(self, command, *, fails):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**os.environ, "HOME": str(self.folder), "PYTHONUSERBASE": site.getuserbase()},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert bool(done.returncode) == fails, (command[-1], done.stdout, done.stderr)
        return done.stdout
