"""--workdir, secrets and the job file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.fleet import said_by_rank
from tests.support.waiting import eventually

LIST = "find . ! -type d | LC_ALL=C sort | tr '\\n' ' '; echo"


def bytes_sent(result):
    if "already on all hosts" in result.err:
        return 0
    size, unit = re.search(r"sent ([\d.]+) (\w+)", result.err).groups()
    return float(size) * {"bytes": 1, "KiB": 2**10, "MiB": 2**20}[unit]


def test_a_workdir_is_what_git_would_add_and_only_changes_are_sent(make_fleet):
    fleet = make_fleet(2)
    write = fleet.laptop.write
    write("code/.gitignore", "*.log\n!keep.log\n/data/\n")
    write("code/lib/.gitignore", "local*\n")
    for name in ("a b.py", "x.log", "keep.log", "data/big", "lib/data/y", "lib/local.py"):
        write(f"code/{name}", name)
    write("code/lib/empty", "")
    write("code/large", os.urandom(9 * 2**20))
    fleet.laptop.sh("ln -s lib/data code/link")
    expected = (
        "./.gitignore ./a b.py ./keep.log ./large ./lib/.gitignore ./lib/data/y ./lib/empty ./link "
    )
    digest = fleet.laptop.sh("cksum < code/large").strip()

    first = fleet.launch(f"{LIST}; cksum < large; cat link/y", "--workdir", "code")
    assert said_by_rank(first.out) == {n: [expected, digest, "lib/data/y"] for n in (0, 1)}
    assert bytes_sent(first) >= 2 * 9 * 2**20
    assert bytes_sent(fleet.launch("echo spoilt > large", "--workdir", "code")) == 0

    # In a repository, a file that was added by force counts, and .git does not.
    fleet.laptop.sh("cd code; git init -q; git add -f x.log; echo new > 'a b.py'")
    changed = fleet.launch(f"{LIST}; cksum < large; cat a*", "--workdir", "code")
    assert said_by_rank(changed.out)[1] == [expected + "./x.log ", digest, "new"]
    assert 0 < bytes_sent(changed) < 8192

    write("code/data/train.py", "")
    error = fleet.run("launch", "--workdir", "code", "--", "python", "data/train.py", expect=2).err
    assert "data/train.py is ignored" in error


def test_a_shared_home_gets_the_workdir_once(make_fleet):
    fleet = make_fleet(4, shared_home=True)
    fleet.laptop.write("code/large", os.urandom(2**20))
    result = fleet.launch("wc -c < large", "--workdir", "code")
    assert said_by_rank(result.out) == {n: [str(2**20)] for n in range(4)}
    assert bytes_sent(result) < 1.1 * 2**20


def test_resume_runs_the_snapshot_even_on_a_host_that_never_had_it(make_fleet):
    fleet = make_fleet(3)
    script = 'echo old $CLUSTERCTL_ATTEMPT $(hostname); [ "$CLUSTERCTL_ATTEMPT" = 1 ]'
    fleet.laptop.install("run.sh", script, "code")
    fleet.run("launch", "--procs", 2, "--workdir", "code", "--", "./run.sh", expect=1)
    shutil.rmtree(fleet.laptop.home / "code")
    fleet[0].stop_sshd()
    result = fleet.run("resume")
    assert said_by_rank(result.out) == {0: ["old 1 node02"], 1: ["old 1 node03"]}


def test_secrets_reach_the_ranks_and_show_nowhere(make_fleet):
    fleet = make_fleet(2)
    token, key = "hf_t0ps3cr3t", "line one of a key\nsecond-line-9"
    fleet.laptop.write("code/secrets.env", f'# keys\nexport KEY="{key}"\n')
    fleet.laptop.install(
        "run.sh",
        """printf '%s %s' "$TOKEN" "$KEY" | cksum
        printf hf_t0p; sleep 0.2; printf '%s\\n' "${TOKEN#hf_t0p}"
        echo "$KEY"
        until [ -e ~/go ]; do sleep 0.1; done
        echo "error: $TOKEN was refused"; exit 1""",
        "code",
    )
    launch = ("launch", "-v", "--setenv", "TOKEN", "--env-file", "code/secrets.env")
    launch += ("--workdir", "code", "--on-change", "echo $TOKEN")
    env = {"TOKEN": token}
    shown = [
        fleet.run(*launch, *flags, "--", "./run.sh", env=env)
        for flags in (["--dry-run"], ["--dry-run", "--json"], ["--detach"])
    ]
    eventually(lambda: fleet.run("tail", "--no-follow").out.count("[KEY]") >= 2)
    command_lines = subprocess.check_output(["sh", "-c", "cat /proc/[0-9]*/cmdline; true"])
    for host in fleet.hosts:
        host.write("go", "")
    assert "[TOKEN] was refused" in fleet.run("wait", expect=1).out
    shown += [fleet.run(*words, expect=None) for words in (["status", "--json"], ["ps"], ["tail"])]

    checksum = subprocess.check_output(["cksum"], input=f"{token} {key}", text=True).strip()
    assert said_by_rank(shown[-1].out)[0][:4] == [checksum, "[TOKEN]", "[KEY]", "[KEY]"]
    stored = [path for host in fleet.hosts for path in host.home.rglob("*") if path.is_file()]
    everything = [command_lines, *map(Path.read_bytes, stored)]
    everything += [(result.out + result.err).encode() for result in shown]
    for secret in (token, *key.splitlines()):
        assert not any(secret.encode() in text for text in everything)
    assert "export TOKEN" in fleet.run("resume", expect=2).err
    assert checksum in fleet.run("resume", env=env, expect=1).out


def test_the_job_file_holds_any_flag_and_the_command_line_wins(make_fleet):
    fleet = make_fleet(3)
    fleet.laptop.sh("mkdir project; mv hosts project/machines")
    fleet.laptop.write("project/code/word", "sent")
    fleet.laptop.write(
        "project/job.yaml",
        """
        hostfile: machines
        name: from-file
        gpus: 64
        max_restarts: 1
        workdir: code
        model: resnet18  # Only train has this one.
        setenv: {RATE: 1e-3, MODE: file, TOKEN: }
        command: [sh, -c, 'echo $WORLD_SIZE $RATE $MODE ${#TOKEN} $TORCHELASTIC_MAX_RESTARTS $(cat word)']
        """,
    )
    file = ("--job-file", "project/job.yaml")
    flags = (*file, "--procs", 2, "--setenv", "MODE=typed")
    result = fleet.run("launch", *flags, env={"TOKEN": "1234567"})
    assert said_by_rank(result.out) == {n: ["2 1e-3 typed 7 1 sent"] for n in (0, 1)}
    assert fleet.status(*file, "from-file")["state"] == "succeeded"
    result = fleet.run("launch", *flags, "--", "echo", "other", env={"TOKEN": "1234567"})
    assert said_by_rank(result.out)[0] == ["other"]


def test_a_token_that_is_typed_with_its_value_is_a_secret_all_the_same(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.write("clusterctl.yaml", "setenv: {DB_PASSWORD: open-sesame}\n")
    script = "echo $HF_TOKEN $DB_PASSWORD $EOS_TOKEN; touch ~/said; sleep 3000"
    flags = ("--setenv", "HF_TOKEN=hf_very_private", "--setenv=EOS_TOKEN=<|end|>")
    fleet.start("launch", *flags, "--", "sh", "-c", script)
    eventually((fleet[0].home / "said").exists)
    assert fleet.laptop.processes("HF_TOKEN=***") and not fleet.laptop.processes("very_private")
    fleet.run("stop")
    assert (
        said_by_rank(fleet.run("tail", expect=None).out)[0][0] == "[HF_TOKEN] [DB_PASSWORD] <|end|>"
    )
    assert not fleet[0].sh("grep -rl -e very_private -e open-sesame .clusterctl/jobs || true")
    assert "export" in fleet.run("resume", expect=2).err

    for words in (
        ("--", "true", "--hub-token", "very_private"),
        ("--", "env", "WANDB_API_KEY=very_private", "true"),
        ("--", "true", "https://ann:very_private@example.org/?a=b"),
        ("--sagemaker", "--hyperparameter=hf_token=very_private", "--", "true"),
    ):
        refused = fleet.run("launch", *words, expect=2).err
        assert "looks like a secret" in refused and "very_private" not in refused
    fleet.run("launch", "--ignore=job.secret_argument", *words)
    fleet.run(
        "launch",
        "--",
        "true",
        "--max_tokens=100000",
        "--pad_token",
        "<pad_0>",
        "--use_token",
        "--verbose",
    )


def test_hosts_whose_scripts_differ_run_no_job_together(make_fleet):
    fleet = make_fleet(3)
    for host, text in zip(fleet.hosts, ("echo new", "echo new", "echo old"), strict=True):
        host.write("train.sh", text)
    refused = fleet.run("launch", "--", "sh", "train.sh", expect=1).err
    assert "its train.sh differs from that of 2 other hosts" in refused
    ran = fleet.run("launch", "--procs=2", "--max-restarts=1", "--", "sh", "train.sh")
    assert "no host is spare" in ran.err
