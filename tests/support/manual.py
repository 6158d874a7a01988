"""What the manual and --help say."""

import functools
import re
import subprocess

from tests.support.paths import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def indented_lines(page):
    """Those of its examples, each with its continuations."""
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    return re.findall(r"^    (\S.*)", text.replace("\\\n", ""), re.M)


@functools.cache
def help_of(command):
    return subprocess.check_output([BIN / "clusterctl", *command.split(), "--help"], text=True)


def commands_below(command=""):
    listing = help_of(command).partition("SUBCOMMANDS:")[2]
    names = [f"{command} {name}".strip() for name in re.findall(r"^  (\w+) ", listing, re.M)]
    return [found for name in names for found in (name, *commands_below(name))]


def example_of(command):
    return " ".join(help_of(command).partition("Example: ")[2].split())
