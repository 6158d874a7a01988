"""Each type of step, on a throwaway host. Only systemctl and shutdown are stand-ins."""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support import system
from tests.support.machine import HOME, UID
from tests.support.waiting import eventually


@pytest.fixture
def fleet(make_fleet):
    fleet = make_fleet(1)
    system.make_throwaway(fleet[0])
    fleet.run("run", "--sudo", "--", "true")
    return fleet


def play(fleet, steps, *flags, expect=0):
    fleet.laptop.write("play.yaml", steps)
    [host] = fleet.run("bootstrap", "play.yaml", "--json", *flags, expect=expect).json["hosts"]
    return host


def changes_once(fleet, steps, *flags):
    """Holds each step to the three promises, and returns the dry run's steps."""
    states = lambda host: {step["status"] for step in host["steps"]}  # noqa: E731
    before = system.state_of(fleet[0])
    dry = play(fleet, steps, "--dry-run", *flags)
    assert states(dry) == {"changed"} and system.state_of(fleet[0]) == before
    assert states(play(fleet, steps, *flags)) == {"changed"}
    after = system.state_of(fleet[0])
    assert after != before
    assert states(play(fleet, steps, *flags)) == {"ok"} and system.state_of(fleet[0]) == after
    return dry["steps"]


def test_packages_with_apt(fleet):
    system.add_apt_repository(fleet[0], ("one", ""), ("two", "Provides: any-two\\n"))
    assert "sudo: true" in play(fleet, "- package: one", expect=1)["fix"]
    [step] = changes_once(fleet, "- package: [one=1.*, any-two]", "--sudo")
    assert step["summary"] == "install one=1.*, any-two"
    assert fleet[0].sh("cat /usr/share/one /usr/share/two") == "here\nhere\n"
    changes_once(fleet, "- package: {name: one, state: absent}", "--sudo")
    fleet[0].sh("test ! -e /usr/share/one")
    missing = play(fleet, "- package: three", "--sudo", expect=1)
    assert (
        "play.yaml:1" in missing["message"]
        and "Unable to locate package three" in missing["message"]
    )


def test_packages_with_dnf(fleet):
    system.add_dnf_repository(fleet[0], "one")
    changes_once(fleet, "- package: any-one", "--sudo")
    assert fleet[0].sh("cat /usr/share/one") == "here\n"
    changes_once(fleet, "- package: {name: one, state: absent}", "--sudo")
    assert (
        "No match for argument: two" in play(fleet, "- package: two", "--sudo", expect=1)["message"]
    )


def test_a_held_package_lock_is_awaited_and_its_holder_named(fleet):
    system.add_apt_repository(fleet[0], ("one", ""))
    hold = """if True:
        import fcntl, sys
        open("/proc/self/comm", "w").write("unattended-upgr")
        lock = open("/var/lib/dpkg/lock-frontend", "w")
        fcntl.lockf(lock, fcntl.LOCK_EX)
        print(flush=True)
        sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = fleet[0].start(sys.executable, "-c", hold, root=True, **pipes)
    holder.stdout.readline()
    gave_up = play(fleet, "- package: {name: one, wait: 1}", "--sudo", expect=1)["message"]
    assert "unattended-upgr (process " in gave_up and "/var/lib/dpkg/lock-frontend" in gave_up

    fleet.laptop.write("play.yaml", "- package: one")
    waiting = fleet.start("bootstrap", "play.yaml", "--sudo", stderr=subprocess.PIPE)
    assert b"node01: waiting: unattended-upgr" in waiting.stderr.readline()
    holder.stdin.close()
    assert waiting.wait(60) == 0 and fleet[0].sh("cat /usr/share/one") == "here\n"


def test_copy_and_template(fleet):
    fleet.laptop.write("files/tool", "#!/bin/sh\n", 0o750)
    fleet.laptop.write("files/tree/big", bytes(3 << 20))
    fleet.laptop.write(
        "t.j2",
        "{# gone #}## {{ host }} {{ root_login }} {{ version }}\n"
        "{% for peer in peers %}\npeer {{ peer }}\n{% endfor %}\n{% if root_login %}\nopen\n{% endif %}\n",
    )
    fleet[0].sudo("echo old >/etc/real; chmod 640 /etc/real; ln -s real /etc/linked")
    steps = changes_once(
        fleet,
        """
        sudo: yes
        vars: {root_login: no, version: 3.10, peers: [a, b]}
        steps:
          - copy: {src: files/tool, dest: /usr/local/bin/}
          - copy: {src: files/tree, dest: /usr/share/tree, owner: tester, mode: 0444}
          - copy: {content: "new\\n", dest: /etc/linked}
          - template: {src: t.j2, dest: /etc/new/t.conf, mode: 0600, owner: "tester:root"}
        """,
    )
    assert steps[2]["diff"] == "@@ line 1\n-old\n+new\n"
    assert (
        fleet[0].sudo("cat /etc/new/t.conf /etc/real") == "## node01 no 3.10\npeer a\npeer b\nnew\n"
    )
    modes = "stat -c '%a %U:%G' /usr/local/bin/tool /usr/share/tree/big /etc/real /etc/new/t.conf"
    assert fleet[0].sudo(modes).splitlines() == [
        "750 root:root", "444 tester:tester", "640 root:root", "600 tester:root",
    ]  # fmt: skip
    [step] = changes_once(
        fleet, '- copy: {content: "new\\n", dest: /etc/real, mode: 644}', "--sudo"
    )
    assert step["summary"] == "chmod 0644 (from 0640) /etc/real"


def test_line(fleet):
    fleet[0].write("conf", "#Port 22\nOld yes\nlast without an end")
    fleet[0].sudo(
        "echo a >/var/mounted; touch /etc/mounted; mount --bind /var/mounted /etc/mounted"
    )
    changes_once(
        fleet,
        """
        - line: {path: conf, match: '^#?Port ', line: Port 2222}
        - line: {path: conf, match: ^Old, state: absent}
        - line: {path: ~/conf, line: 'a $b \\1 .*'}
        - line: {path: fresh, line: first, create: true}
        - {line: {path: /etc/mounted, line: b}, sudo: true}
        """,
    )
    assert fleet[0].sh("cat conf fresh /etc/mounted") == (
        "Port 2222\nlast without an end\na $b \\1 .*\nfirst\na\nb\n"
    )
    assert "create: true" in play(fleet, "- line: {path: absent, line: x}", expect=1)["fix"]


def test_sysctl_and_limits(fleet):
    live = "cat /proc/sys/net/core/somaxconn /proc/sys/net/ipv4/tcp_rmem"
    before = fleet[0].sh(live)
    steps = """
        - sysctl: {net.core.somaxconn: 1234, net.ipv4.tcp_rmem: 4096 8192 65536, -net.absent: 1}
        - limits: {nofile: 999, user: tester}
        """
    play(fleet, steps, "--sudo", "--dry-run")
    assert fleet[0].sh(live) == before
    changes_once(fleet, steps, "--sudo")
    assert fleet[0].sh(live).split() == ["1234", "4096", "8192", "65536"]
    assert "net.core.somaxconn = 1234\n" in fleet[0].sh("cat /etc/sysctl.d/*clusterctl*")
    # Through PAM, as a login would.
    assert fleet[0].sh("sudo -u tester sh -c 'ulimit -Hn'") == "999\n"

    assert (
        "no setting called net.absent"
        in play(fleet, "- sysctl: {net.absent: 1}", expect=1)["message"]
    )
    play(fleet, "- sysctl: {net.core.somaxconn: many}", "--sudo", expect=1)
    assert "many" not in fleet[0].sh("cat /etc/sysctl.d/*clusterctl*")


def test_service(fleet):
    system.pretend_systemd(fleet[0])
    changes_once(fleet, "- service: {name: demo, state: started, enabled: yes}", "--sudo")
    handler = """
        - {id: conf, copy: {content: x, dest: /etc/demo.conf}}
        - {when: changed.conf, service: {name: demo, state: restarted}}"""
    for _ in range(2):
        play(fleet, handler, "--sudo")
    changes_once(fleet, "- service: {name: demo, state: stopped, enabled: no}", "--sudo")
    assert fleet[0].sh("cat /var/lib/demo/told").split() == [
        "enable",
        "start",
        "restart",
        "disable",
        "stop",
    ]
    assert (
        "Unit other.service not found"
        in play(fleet, "- service: other", "--sudo", expect=1)["message"]
    )


def add_conda_channel(host, *names):
    packages = {}
    for name in names:
        index = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}  # fmt: skip
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
            paths = [{"_path": f"bin/{name}", "path_type": "hardlink", "size_in_bytes": 1}]
            members = {
                "info/index.json": json.dumps(index),
                "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
                f"bin/{name}": "x",
            }
            for path, text in members.items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
        host.write(f"channel/noarch/{name}-1.0-0.tar.bz2", archive.getvalue())
        packages[f"{name}-1.0-0.tar.bz2"] = index | {
            "size": len(archive.getvalue()),
            "sha256": hashlib.sha256(archive.getvalue()).hexdigest(),
        }
    host.write(
        "channel/noarch/repodata.json",
        json.dumps({"info": {"subdir": "noarch"}, "packages": packages}),
    )
    host.write("channel/linux-64/repodata.json", json.dumps({"packages": {}}))


def test_conda(fleet):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    with open(shutil.which("micromamba"), "rb") as program:
        fleet[0].write("bin/micromamba", program.read(), 0o755)
    fleet[0].write(".bashrc", "export MAMBA_ROOT_PREFIX=~/micromamba\n")
    add_conda_channel(fleet[0], "one", "two")
    step = f"- conda: {{name: work, channels: ['file://{HOME}/channel'], packages: [one%s]}}"
    changes_once(fleet, step % "")
    changes_once(fleet, step % ", 'two>=1'")
    listed = fleet.run("run", "--env", "conda:work", "--", "ls $CONDA_PREFIX/bin").out
    assert listed == "node01: one\nnode01: two\n"
    fleet.laptop.write(
        "env.yml", f"channels: ['file://{HOME}/channel', nodefaults]\ndependencies: [two]\n"
    )
    changes_once(fleet, "- conda: {name: ~/by-file, file: env.yml}")
    fleet[0].sh("test -e by-file/bin/two")
    assert "three" in play(fleet, step % ", three", expect=1)["message"]


def test_authorized_key(fleet):
    key = fleet.add_key("guest")
    fleet[0].start_sshd("AuthorizedKeysFile .ssh/authorized_keys /var/machine/authorized_keys")
    log_in = "ssh -F none -i guest -oIdentitiesOnly=yes -oBatchMode=yes node01 true && echo in || echo out"
    changes_once(fleet, "- authorized_key: {file: guest.pub, user: tester}", "--sudo")
    assert fleet.laptop.sh(log_in, env=fleet.environment) == "in\n"
    assert fleet[0].sh("stat -c '%a %u' .ssh .ssh/authorized_keys") == f"700 {UID}\n600 {UID}\n"
    bare = " ".join(key.split()[:2])
    changes_once(fleet, f"- authorized_key: {{key: {bare} other comment, state: absent}}")
    assert fleet.laptop.sh(log_in, env=fleet.environment) == "out\n"


def test_command(fleet):
    changes_once(
        fleet,
        """
        vars: {odd: "it's $(here)"}
        steps:
          - command: printf %s {{ odd | quote }} >one
            creates: one
          - command: {run: 'echo "$TEXT" ${#TEXT} >two', env: {TEXT: "{{ odd }}"}}
            unless: test -s two
          - command: touch three
            only_if: "! test -e three"
        """,
    )
    assert fleet[0].sh("cat one two") == "it's $(here)it's $(here) 12\n"
    for step, words in (
        ("{command: 'echo why >&2; false | cat; true', always: yes}", "status 1: why"),
        ("{command: 'true', creates: nothing}", "did not create nothing"),
        ("{command: sleep 987, always: yes, timeout: 1}", "stopped after 1 s"),
    ):
        assert words in play(fleet, f"- {step}", expect=1)["message"]
    fleet.assert_nothing_left()


def test_reboot(fleet):
    steps = """
        - {reboot: , only_if: grep -qx 1 /proc/sys/kernel/random/boot_id}
        - {command: cp /var/boot_id /etc/after, creates: /etc/after}"""
    # Until it has a boot id of its own, the host is the machine that the controller runs on.
    system.install_for_root(fleet[0], "shutdown", "touch /var/was-told")
    assert (
        "itself runs on" in play(fleet, "- {reboot: , always: yes}", "--sudo", expect=1)["message"]
    )
    system.pretend_reboots(fleet[0])
    fleet.run("launch", "--procs", 1, "--detach", "--", "sleep", "987")
    assert "is running there" in play(fleet, steps, "--sudo", expect=1)["message"]
    fleet.run("stop")
    eventually(lambda: not fleet[0].processes())

    changes_once(fleet, steps, "--sudo")
    assert fleet[0].sh("cat /etc/after") == "2\n"
    system.pretend_reboots(fleet[0], comes_back=False)
    stuck = play(fleet, "- {reboot: , always: yes, timeout: 3}", "--sudo", expect=1)
    assert "did not come back" in stuck["message"]
