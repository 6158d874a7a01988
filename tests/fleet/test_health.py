"""`check` on hosts with planted faults."""

import re
import sys
import xml.etree.ElementTree as ElementTree

import pytest

from tests.support.fleet import TINY, findings, problems
from tests.support.gpus import report_of
from tests.support.paths import DATA
from tests.support.system import install_for_root, make_throwaway

H100 = "nvidia-smi/aicr-8xh100.xml"


def shared(name):
    if not (DATA / name).exists():
        pytest.skip(f"the shared data has no {name}")
    return (DATA / name).read_text()


def test_every_capture_gives_its_findings_and_no_other(make_fleet):
    expected = {
        "a0s-3": {"warn gpu.pcie_width", "warn gpu.pcie_replays"},
        "pai-sample": {"warn gpu.pcie_width"},
        "pai-out_of_order": {"warn gpu.ecc_history"},
        "dlworkspace-retired_pages": {"fail gpu.ecc", "fail gpu.needs_reset"},
        "telegraf-a100-sxm4-v12": {"warn gpu.mig"},
        "gb200-ecc-injected": {"fail gpu.ecc", "fail gpu.worn_out"},
        "gb200-lost": {"fail gpu.ecc", "fail gpu.worn_out", "fail gpu.lost"},
        "gb200-fabric-degraded": {"fail gpu.fabric"},
    }
    shared(H100)
    fleet = make_fleet(1)
    found = {}
    for capture in sorted(DATA.glob("nvidia-smi*/*.xml")):
        fleet[0].replay_gpus(str(capture.relative_to(DATA)))
        found[capture.stem] = problems(fleet.check(expect=None)["node01"])
    assert {name: kinds for name, kinds in found.items() if kinds} == expected

    # The one capture of a power brake is text, so its values are put in another H100's report.
    text = shared("nvidia-smi-text/query.535.161.08.out.0.valid.txt")
    report = shared(H100)
    for label, tag in (
        ("HW Slowdown", "hw_slowdown"),
        ("HW Power Brake Slowdown", "hw_power_brake_slowdown"),
    ):
        values = iter(re.findall(rf"{label} +: (.*)", text))
        report = re.sub(
            rf"(?<=<clocks_event_reason_{tag}>)[^<]*", lambda _, v=values: next(v), report
        )
    fleet[0].replay_gpus(report[report.index("<nvidia_smi_log") :])
    host = fleet.check(expect=1)["node01"]
    assert findings(host)["gpu.slowdown"]["message"].startswith("GPUs 0-7: the host's power brake")


def test_every_kernel_log_gives_its_findings(make_fleet):
    expected = {
        "libnccl-segfault": {"warn kernel.nccl_crash"},
        "nvswitch-benign": set(),
        "peermem": {"warn kernel.peer_memory"},
        "sxid-20034": {"fail gpu.sxid"},
        "xid-119-gsp-timeout": {"fail gpu.xid"},
        "xid-13-43-and-oom": {"warn gpu.xid_program"},
        "xid-149-154": {"fail gpu.xid"},
    }
    shared(H100)
    fleet = make_fleet(1)
    fleet[0].replay_gpus(H100)
    # The stamps count from another machine's boot, and would be days old on one that is older.
    fleet[0].sudo("echo 1 1 >/var/uptime; mount --bind /var/uptime /proc/uptime")
    found = {}
    for log in DATA.glob("kernel/*"):
        fleet[0].install("dmesg", f"cat {fleet[0].write('log', log.read_bytes())}")
        found[log.name.split(".")[0]] = problems(fleet.check(expect=None)["node01"])
    assert found == expected


def replay_infiniband(host, tree):
    shared(f"infiniband/{tree}/mlx5_0/fw_ver")
    host.sudo(
        "mount -t tmpfs -o mode=755 class /sys/class;"
        f"cp -r {host.copy_in(DATA / 'infiniband' / tree)} /sys/class/infiniband"
    )


def test_infiniband_trees_and_a_low_memlock_limit(make_fleet):
    fleet = make_fleet(3)
    for host, tree in zip(fleet.hosts, ("sysfs-h100", "sysfs-h100", "sysfs-procfs"), strict=True):
        replay_infiniband(host, tree)
        host.replay_gpus(report_of(1))
    fleet[1].sudo(
        "cd /sys/class/infiniband; echo '1: DOWN' >mlx5_4/ports/1/state; echo '100 Gb/sec' >mlx5_5/ports/1/rate"
    )
    fleet[0].start_sshd(wrapper=("prlimit", "--memlock=65536"))
    hosts = fleet.check()
    of_ports = lambda host: sorted(  # noqa: E731
        one["message"]
        for one in host["findings"]
        if re.match(r"rdma\.(port|rate|flapping|errors)", one["check"])
    )
    flapping = "mlx5_1/1 has gone down 255 times, and the limit is 5"
    assert [of_ports(host) for host in hosts.values()] == [
        [flapping],
        [flapping, "mlx5_4/1 is DOWN", "mlx5_5/1 runs at 100 Gb/s, and similar ports at 400"],
        [],
    ]
    assert "may lock 64" in findings(hosts["node01"])["rdma.memlock"]["message"]
    assert hosts["node01"]["readings"]["rdma_gbps"] == "3400"
    refusal = fleet.run("train", "--synthetic", "--gpus", 2, "--dry-run", expect=1).err
    assert "cannot open /dev/infiniband/uverbs0 [network.fallback]" in refusal
    assert "network.fallback" not in {one["check"] for one in fleet.plan("--gpus", 1)["findings"]}


def test_a_fabric_that_is_not_up_and_nvlinks_that_are_down(make_fleet):
    fleet = make_fleet(3)
    report = shared("nvidia-smi/nvidia-h100.xml")
    report = report[report.index("<nvidia_smi_log") :]
    links = shared("nvlink/nvlink-status-a100.txt")
    fleet[0].replay_gpus(report, nvlink=links)
    fleet[1].replay_gpus(report.replace("<state>Completed<", "<state>In Progress<"), nvlink=links)
    fleet[2].replay_gpus(report, nvlink=links.replace("Link 3: 25 GB/s", "Link 3: <inactive>", 1))
    log = fleet[0].write("fabric.log", shared("nvlink/fabricmanager.log"))
    fleet[0].sudo(f"install -D -m 644 {log} /var/log/fabricmanager.log")
    hosts = fleet.check(expect=1)
    assert [problems(host) for host in hosts.values()] == [
        {"warn gpu.fabric_log"}, {"fail gpu.fabric"}, {"fail gpu.nvlink", "warn peers.nvlinks"},
    ]  # fmt: skip
    assert "nvidia-fabricmanager" in findings(hosts["node02"])["gpu.fabric"]["fix"]


def test_small_shared_memory_a_hung_mount_and_a_low_file_limit(make_fleet):
    fleet = make_fleet(4)
    fleet[1].sudo(
        "mount -t tmpfs -o size=64m shm /dev/shm; mount -t tmpfs -o nr_inodes=1 full /var/tmp"
    )
    fleet[3].start_sshd(wrapper=("prlimit", "--nofile=1024"))
    # A filesystem whose server never answers.
    mount = (
        "mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead /var/data"
    )
    fleet[2].start(
        "sh", "-c", f"mkdir /var/data; exec 3<>/dev/fuse; {mount}; exec sleep 999", root=True
    )
    hosts = fleet.check()
    if "/var/data" not in fleet[2].sh("cat /proc/mounts"):
        pytest.skip("FUSE is not available")
    assert [problems(host) for host in hosts.values()] == [
        set(), {"warn disk.shared_memory", "warn disk.inodes"}, {"warn disk.hung_mount"}, {"warn host.open_files"},
    ]  # fmt: skip
    assert "--shm-size" in findings(hosts["node02"])["disk.shared_memory"]["fix"]


DENY_PROCESS_VM_READV = """if True:
    import ctypes, os, struct, sys
    number = {"x86_64": 310, "aarch64": 270}[os.uname().machine]
    rules = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(22, ctypes.c_ulong(2), program, 0, 0) == 0
    os.execv(sys.argv[1], sys.argv[1:])"""


def test_single_copy_is_turned_off_where_it_is_denied(make_fleet):
    fleet = make_fleet(2)
    fleet[0].start_sshd(wrapper=(sys.executable, "-c", DENY_PROCESS_VM_READV))
    assert [problems(host) for host in fleet.check().values()] == [{"warn mpi.single_copy"}, set()]
    flags = ("-w", "node01", "--procs", 2)
    assert fleet.plan(*flags)["env"]["OMPI_MCA_smsc"] == "^cma"
    assert "errno" not in fleet.run("train", *flags, *TINY, "--steps", 2).out


def test_sudo_reads_what_the_user_may_not(make_fleet):
    fleet = make_fleet(2)
    for host, tag in zip(fleet.hosts, ("NOPASSWD:", None), strict=True):
        make_throwaway(host, tag)
        host.replay_gpus(report_of(1))
        host.install("dmesg", "exit 1")
    install_for_root(fleet[0], "dmesg", "echo 'NVRM: Xid (PCI:0000:10:00): 79, gone'")
    assert findings(fleet.check()["node01"])["gpu.xid"]["severity"] == "skipped"
    hosts = fleet.check("--sudo", expect=1)
    assert findings(hosts["node01"])["gpu.xid"]["message"].startswith("GPU 0: Xid 79")
    assert problems(hosts["node02"]) == {"warn sudo"}


def test_the_users_own_rules_and_the_healthy_hosts(make_fleet):
    fleet = make_fleet(3)
    fleet.write_hostfile("tester@node01 port=22 slots=2\nnode02\nnode03\n")
    fleet.laptop.write(
        "data.sh",
        "case $(hostname) in node02) echo 'fix: mount it'; echo no data; exit 4;; node03) echo 'warn: old';; esac",
    )
    script = ("--check-script", "data.sh")
    table = fleet.run("check", *script, "--healthy-hostfile", "good", expect=1).out
    assert (
        "fail  node02: data exited with status 4: no data [script.data]\n      fix: mount it"
        in table
    )
    assert "warn  node03: data: old" in table
    assert (fleet.laptop.home / "good").read_text() == "tester@node01 port=22 slots=2\nnode03\n"
    assert "1 finding ignored" in fleet.run("check", *script, "--ignore", "node02:script.*").out
    fleet.run("check", *script, "--ignore", "node02:script.*", "--strict", expect=1)
    hosts = fleet.check("--expect", "gpus=8,cpus>=1", "--expect", "node03:mtu=9000", expect=1)
    assert [sorted(findings(host)) for host in hosts.values()] == [["expect.gpus"]] * 2 + [
        ["expect.gpus", "expect.mtu"]
    ]

    fleet.laptop.write("clusterctl.yaml", "check-script: data.sh\n")
    fleet[2].stop_sshd()
    fleet.write_hostfile("node03\nnode02\nnode01\n")
    assert "--skip-unhealthy" in fleet.launch("hostname", "--procs", 3, expect=1).err
    ran = fleet.launch("hostname", "--procs", 3, "--skip-unhealthy")
    assert ran.out == "node01 ranks 0-2 | node01\n" and "node02: data exited" in ran.err


def test_junit_prometheus_and_what_has_changed(make_fleet):
    fleet = make_fleet(3)
    for host in fleet.hosts:
        host.replay_gpus(report_of(2))
    assert "since" not in fleet.run("check", "--save", "then", "--since", "then").out
    assert "no change since" in fleet.run("check", "--since", "then").out
    fleet[0].replay_gpus(report_of(2).replace("570.1", "580.2"))
    fleet[1].install("nvidia-smi", r"""printf '<a href="x">&\\\001\n'; exit 9""")
    fleet[2].stop_sshd()
    changes = fleet.run("check", "--since", "then", "--json", expect=1).json["changes"]
    assert {"host": "node01", "text": "driver was 570.1, is 580.2"} in changes
    assert {"host": "node03", "text": "was ok, is unreachable"} in changes

    suite = ElementTree.fromstring(fleet.run("check", "--format", "junit", expect=1).out)[0]
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite[1].find("failure").get("message").endswith('<a href="x">&\\\\x01')

    metrics = fleet.run("check", "--format", "prometheus", expect=1).out
    assert 'clusterctl_host_status{host="node03"} 3\n' in metrics
    assert 'clusterctl_finding{check="gpu.driver",host="node02",severity="fail"} 1\n' in metrics
    assert 'clusterctl_reading{host="node01",name="gpus"} 2\n' in metrics
    for line in metrics.splitlines():
        assert re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? [\d.e+]+', line)

    fleet.run("check", "--html", "report.html", expect=1)
    page = (fleet.laptop.home / "report.html").read_text()
    assert "&#60;a href" in page and "<a " not in page and "http" not in page
