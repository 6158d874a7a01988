"""--help, completions, the man page, and the manual's links and synopses."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.manual import PAGES, commands_below, example_of, help_of, indented_lines

# Each prints what the shell offers after the words in $1, given the script in the file `script`.
# zsh completes only in its line editor, so its own function that shows offers is replaced.
OFFERS = {
    "bash": """source ./script; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _clusterctl; echo "${COMPREPLY[@]}" """,
    "zsh": """compdef() {}; _files() {}; _describe() { print -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
        source ./script; words=(${=1}); CURRENT=$#words PREFIX=$words[-1]; _clusterctl""",
    "fish": "source script; complete -C $argv[2] | cut -f1",
}


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def test_every_command_has_an_example_of_its_own():
    assert {"check", "ec2 up", "completion"} < set(commands_below())
    for command in ("", *commands_below()):
        assert example_of(command).startswith(f"clusterctl {command}")


@pytest.mark.parametrize("shell", OFFERS)
def test_completions_follow_the_command(run, tmp_path, shell):
    need(shell)
    (tmp_path / "script").write_text(run("completion", shell).stdout)
    for typed, expected in {
        "sta": ["stacks", "status"],
        "image pu": ["push"],
        "image push a --to-": ["--to-hosts"],
        "push --to-": [],
        "train --gpus 8 --synth": ["--synthetic"],
        "launch --max-": ["--max-log-size", "--max-restarts"],
        "launch -- python --max-": [],
    }.items():
        offers = subprocess.check_output(
            [shell, "-c", OFFERS[shell], shell, f"clusterctl {typed}"],
            cwd=tmp_path,
            env=os.environ | {"HOME": str(tmp_path)},
            text=True,
        )
        assert sorted(offers.split()) == expected, typed


def test_the_man_page_has_every_flag_and_no_warning(run):
    need("groff")
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"],
        input=run("manual").stdout,
        capture_output=True,
        text=True,
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    for command in commands_below():
        for flag in re.findall(r"^ +(?:-\w, +)?(--[\w-]+)", help_of(command), re.M):
            assert flag == "--help" or flag in shown.stdout, command


def test_each_flag_in_the_manuals_commands_exists():
    commands = sorted(commands_below(), key=len, reverse=True)
    lines = [line for page in PAGES for line in indented_lines(page)]
    typed = [line.removeprefix("clusterctl ") for line in lines if line.startswith("clusterctl ")]
    assert len(typed) > 50
    for line in typed:
        command = next(name for name in commands if line.startswith(name))
        for flag in re.findall(r"--[a-z-]+", re.split(" -- | && ", line)[0]):
            assert re.search(rf"{flag}\b", help_of(command)), line


def test_each_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / file if file else page).read_text()
            titles = re.findall(r"^#+ (.*)", text, re.M)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in ("", *anchors), f"{page.name}: {file}#{anchor}"
