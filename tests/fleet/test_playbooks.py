"""How a playbook goes through a fleet, and the built-in ones."""

import subprocess

from tests.support import system
from tests.support.paths import ROOT
from tests.support.waiting import eventually

GPU = ("0x10de", "0x2330", "0x030200")
V100 = ("0x10de", "0x1db1", "0x030200")
B200 = ("0x10de", "0x2901", "0x030200")
CONNECTX = ("0x15b3", "0x1021", "0x020700")
NVSWITCH = ("0x10de", "0x22a3", "0x068000")
EFA = ("0x1d0f", "0xefa1", "0x020000")


def states(host):
    return [step["status"] for step in host["steps"]]


def test_hosts_go_their_own_pace_and_a_failure_stops_only_its_host(make_fleet):
    fleet = make_fleet(4)
    fleet[3].stop_sshd()
    fleet.laptop.write(
        "play.yaml",
        """steps:
          - name: wait
            command: until test -e go; do sleep 0.1; done
            when: host == 'node01'
          - fail: not on {{ hostname }}
            when: index == 1
          - copy: {content: "{{ join(hosts, ',') }}", dest: done}
        """,
    )
    play = fleet.start("bootstrap", "play.yaml", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    eventually((fleet[2].home / "done").exists)
    assert not (fleet[0].home / "done").exists()
    fleet[0].write("go", "")
    out, errors = (text.decode() for text in play.communicate(timeout=60))
    assert play.returncode == 1 and not (fleet[1].home / "done").exists()
    assert (fleet[0].home / "done").read_text() == "node01,node02,node03,node04"
    assert "wait\n  changed  node01: run it\n  skipped  node[02-03]\n" in out
    assert "4 hosts: 2 changed, 0 already up to date, 2 unfinished" in out
    assert "(play.yaml:5): not on node02" in errors and "unreachable  node04" in errors


def test_batches_roll_and_stop_after_too_many_failures(make_fleet):
    fleet = make_fleet(5, shared_home=True)
    fleet.laptop.write(
        "roll.yaml",
        """
        - command: mkdir -p at/{{ host }}; sleep 0.7; ls at | wc -l >>seen; sleep 0.2; rmdir at/{{ host }}
          always: true
        - {fail: broken, when: "default(broken, false)"}""",
    )
    fleet.run("bootstrap", "roll.yaml", "--batch", 2)
    assert max((fleet[0].home / "seen").read_text().split()) == "2"
    flags = ("--batch", 1, "--max-failures", 1, "--var", "broken=yes", "--json")
    hosts = fleet.run("bootstrap", "roll.yaml", *flags, expect=1).json["hosts"]
    assert [host["status"] for host in hosts] == ["failed"] * 2 + ["not_started"] * 3

    fleet.laptop.write("share.yaml", "- line: {path: list, line: '{{ host }}', create: yes}")
    fleet.run("bootstrap", "share.yaml")
    assert sorted((fleet[0].home / "list").read_text().split()) == [
        host.name for host in fleet.hosts
    ]


def test_a_password_and_a_secret_step_are_never_shown(make_fleet):
    fleet = make_fleet(1)
    system.make_throwaway(fleet[0], sudo="")
    fleet.laptop.write("password", system.PASSWORD)
    fleet.laptop.write("vars.yaml", "token: hf_s3cret\n")
    fleet.laptop.write(
        "play.yaml",
        """
        - {command: id -un >who, creates: who}
        - {copy: {content: "{{ token }}", dest: /etc/token}, sudo: yes, secret: yes}
        - {command: "cat /proc/*/cmdline >ps || true; echo {{ token }}; false", always: yes, secret: yes}
        """,
    )
    flags = ("bootstrap", "play.yaml", "--var-file", "vars.yaml", "--diff", "-v")
    assert "a real run would stop here" in fleet.run(*flags, "--dry-run").err
    result = fleet.run(*flags, "--sudo-password-file", "password", expect=1)
    assert fleet[0].sudo("cat who /etc/token") == "tester\nhf_s3cret"
    shown = result.out + result.err + fleet[0].sh("cat ps")
    assert "is secret" in shown and "s3cret" not in shown and system.PASSWORD not in shown

    fleet.laptop.write(
        "open.yaml",
        """
        - {copy: {content: "{{ token }}", dest: token}}
        - {command: "echo {{ db_password }}; false", always: yes}
        """,
    )
    flags = ("--var-file=vars.yaml", "--var=db_password=my-s3cret", "--diff")
    result = fleet.run("bootstrap", "open.yaml", *flags, expect=1)
    shown = result.out + result.err
    assert "+[token]" in shown and "[db_password]" in shown and "s3cret" not in shown


def test_the_container_toolkit_restarts_no_docker_that_has_containers(make_fleet):
    fleet = make_fleet(1)
    system.make_throwaway(fleet[0])
    system.pretend_systemd(fleet[0])
    system.install_for_root(fleet[0], "dockerd", "")
    system.install_for_root(fleet[0], "docker", "echo 0123456789ab")
    steps = fleet.run("bootstrap", "--show", "container-toolkit").out
    start, end = (steps.index(f"  - name: {name}") for name in ("tools to add", "no container"))
    fleet.laptop.write(
        "toolkit.yaml", steps[:start] + steps[end : steps.index("  - name: Docker's")]
    )
    assert "would stop Docker's containers" in fleet.run("bootstrap", "toolkit.yaml", expect=1).err
    fleet.run("bootstrap", "toolkit.yaml", "--var=stop_containers=true")
    system.install_for_root(fleet[0], "docker", "")
    fleet.run("bootstrap", "toolkit.yaml")


def test_every_built_in_playbook_passes_a_dry_run(make_fleet):
    system.require_tools("rpm")
    fleet = make_fleet(4)
    for host in fleet.hosts[:3]:
        system.make_throwaway(host)
        system.pretend_systemd(host)
        system.pretend_pci(host, GPU, NVSWITCH, EFA)
    system.pretend_system(fleet[0], "ubuntu", "24.04", like="debian")
    system.add_dnf_repository(fleet[1], "unused")
    system.pretend_system(fleet[2], "debian", "12")
    system.pretend_pci(fleet[2])
    fleet.run("run", "--sudo", "-x", "node04", "--", "true")
    before = [system.state_of(host) for host in fleet.hosts[:3]]

    listed = [line.split()[0] for line in fleet.run("bootstrap", "--list").out.splitlines()]
    assert listed == sorted(path.stem for path in (ROOT / "playbooks").iterdir())
    plays = {
        name: fleet.run("bootstrap", name, "--dry-run", "--json").json["hosts"] for name in listed
    }
    assert [system.state_of(host) for host in fleet.hosts[:3]] == before
    for name, hosts in plays.items():
        assert hosts[0]["changed"] and hosts[1]["changed"], name

    ubuntu, rocky, plain, _ = plays["nvidia-driver"]
    summaries = lambda host: " ".join(step["summary"] or "" for step in host["steps"])  # noqa: E731
    for words in (
        "nvidia-driver-pinning-580",
        "install nvidia-open",
        "enable and start nvidia-fabricmanager",
    ):
        assert words in summaries(ubuntu)
    assert "kernel-devel-" in summaries(rocky) and "pinning" not in summaries(rocky)
    assert set(states(plain)) == set(states(plays["efa"][2])) == {"skipped"}


def test_the_driver_playbook_fits_each_gpu_system_and_branch(make_fleet):
    fleet = make_fleet(3)
    for host in fleet.hosts:
        system.make_throwaway(host)
        system.pretend_systemd(host)
    system.pretend_system(fleet[0], "ubuntu", "22.04", like="debian")
    system.pretend_pci(fleet[0], V100, NVSWITCH)
    for host, name, version in ((fleet[1], "rhel", "9.4"), (fleet[2], "amzn", "2023")):
        system.add_dnf_repository(host, "unused")
        system.pretend_system(host, name, version, like="fedora")
    system.pretend_pci(fleet[1], B200, CONNECTX)
    fleet[1].sudo("cd /sys/bus/pci/devices/*1:00.0; umask 77; printf 'V0\\0SMDL=SW_MNG' >vpd")
    system.pretend_pci(fleet[2], GPU, CONNECTX, EFA)

    def installs(*flags, expect=0):
        result = fleet.run(
            "bootstrap", "nvidia-driver", "--dry-run", "--json", *flags, expect=expect
        )
        return [
            " ".join(f"{one['name']}: {one['summary']};" for one in host["steps"] if one["summary"])
            for host in result.json["hosts"]
        ]

    v100, b200, amazon = installs()
    assert "install cuda-drivers;" in v100 and "install nvidia-fabricmanager;" in v100
    assert "nvlsm" not in v100 + amazon and "fabricmanager" not in amazon
    for words in ("EPEL", "nvidia-open;", "nvlsm, infiniband-diags", "start nvidia-fabricmanager"):
        assert words in b200
    assert "-modules-extra-common-" in amazon and "cuda-cudart-devel-12-9" in amazon
    v100, b200, _ = installs("--var", "branch=570")
    assert "install nvidia-fabricmanager-570;" in v100 and "install nvidia-fabric-manager;" in b200
    assert "cannot drive" in installs("--var", "open_modules=true", expect=1)[0]
    assert "last branch" in installs("--var", "branch=590", expect=1)[0]
