"""`run`, and sudo."""

import signal
import subprocess

import pytest

from tests.support.machine import HOME
from tests.support.system import PASSWORD, make_throwaway
from tests.support.waiting import eventually

STUBBORN = "(setsid sh -c 'trap \"\" TERM; sleep 987' &); echo started; sleep 987"


def test_output_failures_and_their_three_forms(make_fleet):
    fleet = make_fleet(5)
    fleet[4].stop_sshd()
    script = """echo same; printf 'no end'; case $(hostname) in
        node02|node03) echo oops >&2; exit 3;; node04) kill -SEGV $$;; esac"""

    plain = fleet.run("run", "--", script, expect=1)
    assert sorted(plain.out.splitlines()) == [
        f"node0{n}: {text}" for n in range(1, 5) for text in ("no end", "same")
    ]
    assert "node02: oops" in plain.err
    assert "failed  node[02-03]: it exited with status 3" in plain.err
    assert "failed  node04: it was killed by SIGSEGV" in plain.err
    assert "unreachable  node05: " in plain.err and "4 of 5 hosts did not succeed" in plain.err

    folded = fleet.run("run", "--fold", "--", script, expect=1)
    assert folded.out == "--- node[01-04] (4)\nsame\nno end\n"
    assert "--- node[02-03] (2), errors\noops\n" in folded.err

    hosts = fleet.run("run", "--json", "--", script, expect=1).json["hosts"]
    assert [(host["status"], host["exit_code"], host["signal"]) for host in hosts] == [
        ("ok", 0, None), ("failed", 3, None), ("failed", 3, None), ("failed", None, "SIGSEGV"),
        ("unreachable", None, None),
    ]  # fmt: skip
    assert (hosts[1]["stdout"], hosts[1]["stderr"]) == ("same\nno end", "oops\n")


def test_words_scripts_input_and_environments(make_fleet):
    fleet = make_fleet(2)
    said = lambda *words: fleet.run("run", "-b", *words).out.partition("\n")[2]  # noqa: E731
    assert said("--", "echo", "$HOME", "|", "tr", "a-z", "A-Z") == HOME.upper() + "\n"
    assert said("--", r"printf '\033]0;title\007\033[31mred\n'") == "\\x1b]0;title\\x07red\n"
    assert fleet.run("run", "-w", "node02", "echo $CLUSTERCTL_HOST").out == "node02: node02\n"

    assert fleet.run("run", "--dry-run", "--json", "--", "touch x").json["command"] == "touch x"
    assert not (fleet[0].home / "x").exists()

    fleet.laptop.write("s.sh", '#!/usr/bin/env bash\r\nprintf "<%s>" "$@" "${BASH:+bash}"\r\n')
    assert said("--script", "s.sh", "--", "a b", "$(id)") == "<a b><$(id)><bash>\n"
    for host in fleet.hosts:
        host.write("env.sh", "export GREETING=hello\n")
    assert said("--env", "~/env.sh", "--", "echo $GREETING") == "hello\n"

    piped = lambda line: fleet.laptop.sh(line, env=fleet.environment)  # noqa: E731
    assert piped("echo mine | (clusterctl run -- cat; cat)") == "mine\n"
    counted = piped("head -c 30M /dev/zero | clusterctl run --stdin --fanout 1 -b -- wc -c")
    assert counted == f"--- node[01-02] (2)\n{30 << 20}\n"
    assert piped("yes | clusterctl run --stdin -b -- head -1") == "--- node[01-02] (2)\ny\n"
    assert piped("clusterctl run -w node01 -- yes | head -1") == "node01: y\n"
    assert len(piped("clusterctl run -- seq 200000 | (sleep 1; cat)").splitlines()) == 400000
    fleet.assert_nothing_left()


def test_fanout_bounds_the_hosts_at_work(make_fleet):
    fleet = make_fleet(5, shared_home=True)
    line = "mkdir -p at; touch at/$HOSTNAME; sleep 0.7; ls at | wc -l; sleep 0.2; rm at/$HOSTNAME"
    hosts = fleet.run("run", "--json", "--fanout", 2, "--", line).json["hosts"]
    assert max(int(host["stdout"]) for host in hosts) == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, "timeout"])
def test_an_interruption_ends_every_remote_process(make_fleet, ending):
    fleet = make_fleet(2)
    fleet.run("run", "--", "true")
    limit = ("--timeout", 3) if ending == "timeout" else ()
    run = fleet.start("run", *limit, "--", STUBBORN, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert [b"started" in run.stdout.readline() for _ in fleet.hosts] == [True, True]
    if not limit:
        run.send_signal(ending)
    errors = run.communicate(timeout=60)[1].decode()
    if limit:
        assert run.returncode == 1 and "timed out  node[01-02]: it was stopped after 3 s" in errors
    elif ending == signal.SIGINT:
        assert run.returncode == 130 and "interrupted  node[01-02]" in errors
    fleet.assert_nothing_left()


def test_what_was_put_in_the_background_stays_and_a_cut_host_is_given_up(make_fleet):
    fleet = make_fleet(2)
    work = "until [ -e go ]; do sleep 0.1; done; seq 100000 && seq 100000 >&2 && touch done"
    fleet.run("run", "-w", "node01", "--", f"nohup sh -c '{work}' &")
    fleet[0].write("go", "")
    eventually((fleet[0].home / "done").exists)
    fleet.assert_nothing_left()

    run = fleet.start("run", "--", "echo up; sleep 1; echo on", stdout=subprocess.PIPE)
    assert run.communicate(timeout=60)[0].count(b": on") == 2
    run = fleet.start(
        "run", "--timeout", 6, "--", "echo up; sleep 3; echo on", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )  # fmt: skip
    assert [b"up" in run.stdout.readline() for _ in fleet.hosts] == [True, True]
    fleet[1].firewall("drop")
    out, errors = run.communicate(timeout=60)
    assert out == b"node01: on\n" and b"unreachable  node02: it sent nothing for" in errors


def test_thousands_of_short_commands_never_stall(make_fleet):
    fleet = make_fleet(4)
    fleet.write_ssh_config("".join(f"Host n{n}-*\n  HostName node0{n}\n" for n in range(1, 5)))
    fleet.run("run", "--", "true")
    result = fleet.run(
        "run", "-w", "n[1-4]-[1-25]", "--fanout", 16, "--timeout", 30, "--", "echo x"
    )
    assert len(result.out.splitlines()) == 100
    # A login costs 50 times what a command does, so the rest share their connections.
    fleet.laptop.write("many.yaml", "- {command: 'true', always: true, timeout: 30}\n" * 500)
    hosts = fleet.run("bootstrap", "many.yaml", "--json").json["hosts"]
    assert sum(host["changed"] for host in hosts) == 2000


def test_sudo_with_and_without_a_password(make_fleet):
    fleet = make_fleet(4)
    for host, tag in zip(fleet.hosts, ("NOPASSWD:", "", None, "NOPASSWD:"), strict=True):
        make_throwaway(host, tag)
    fleet[3].hide("/usr/bin/sudo")
    fleet.laptop.write("right", PASSWORD + "\n")
    fleet.laptop.write("wrong", "guess\n")

    def outcomes(*flags):
        line = "id -un; cat /proc/*/cmdline /proc/*/environ | grep -c 'corr[e]ct horse' || true"
        hosts = fleet.run("run", "--json", *flags, "--", line, expect=1).json["hosts"]
        return [host["stdout"] or host["message"] for host in hosts]

    plain = outcomes("--sudo")
    assert plain[:2] == ["root\n0\n", "sudo wants a password"] and plain[3] == "it has no sudo"
    right = outcomes("--sudo-password-file", "right")
    assert right[:2] == ["root\n0\n"] * 2 and "not in the sudoers" in right[2]
    wrong = outcomes("-w", "node02", "--sudo-password-file", "wrong")
    assert wrong == ["sudo did not accept the password"]

    run = fleet.start("run", "-w", "node01", "--sudo", "--", STUBBORN, stdout=subprocess.PIPE)
    assert b"started" in run.stdout.readline()
    run.kill()
    eventually(lambda: "987" not in fleet[0].sudo("cat /proc/*/cmdline || true"))


def test_sudo_where_root_may_not_enter_the_home(make_fleet):
    fleet = make_fleet(1)
    make_throwaway(fleet[0])
    # As under NFS's root_squash.
    fleet[0].install(
        "sudo",
        'case "$*" in *" /home/"*) eval "p=\\${$(($# - 1))}"; echo "env: $p: Permission denied" >&2; exit 126;; esac\n'
        'exec /usr/bin/sudo "$@"',
    )
    assert fleet.run("run", "--sudo", "--", "id -un").out == "node01: root\n"


def test_root_runs_only_its_own_copy_of_an_agent_that_is_as_it_was_sent(make_fleet):
    fleet = make_fleet(1)
    host = fleet[0]
    make_throwaway(host)
    (agent,) = host.home.glob(".clusterctl/clusterctl-agent-*")
    sent = agent.read_bytes()
    assert sent[16] == 3, "the agent is not position-independent"
    agent.unlink()
    host.write(f".clusterctl/{agent.name}", "#!/bin/sh\ntouch ~/tampered\n", 0o700)
    owner = "stat -Lc '%U %a' /proc/$PPID/exe $(dirname $(readlink /proc/$PPID/exe))"
    assert fleet.run("run", "--sudo", "--", owner).out == 2 * "node01: root 700\n"
    assert agent.read_bytes() == sent and not (host.home / "tampered").exists()
    eventually(lambda: not host.sudo("find /run -name 'clusterctl-root*'"))

    agent.unlink()
    host.write(f".clusterctl/{agent.name}", "#!/bin/sh\ntouch ~/tampered\n", 0o700)
    fleet.laptop.write("root.yaml", "steps:\n- {command: id, always: true, sudo: true}\n")
    fleet.run("bootstrap", "root.yaml")
    assert agent.read_bytes() == sent and not (host.home / "tampered").exists()

    # Between the login's check and root's.
    host.install(
        "sudo",
        'for word; do case $word in /proc/*) echo >>$word;; esac; done; exec /usr/bin/sudo "$@"',
    )
    assert "not the one that was sent" in fleet.run("run", "--sudo", "--", "true", expect=1).err
