"""Clocks that differ, a home on NFS that stalls, and RDMA in software."""

import base64
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.aws import Aws
from tests.support.fleet import Fleet, findings, said_by_rank
from tests.support.paths import PREFIX
from tests.support.waiting import eventually
from tests.vm.guest import reboot

AS_BUILDER = ("-l", "builder")
STALL = "nft 'add table ip stall; add chain ip stall in { type filter hook input priority 0; }; add rule ip stall in tcp dport 2049 drop'"


def test_a_job_goes_on_without_a_first_host_that_reboots(fleet):
    script = """cd $CLUSTERCTL_JOB_FOLDER; [ $CLUSTERCTL_ATTEMPT = 0 ] || exec cat saved
        [ $RANK = 0 ] && trap 'echo at the end >saved; exit' TERM; while :; do sleep 1; done"""
    fleet.launch(script, "--procs", "1:2", "--max-restarts", 1, "--host-timeout", 600, "--detach")
    reboot(fleet[0])
    status = fleet.run("wait", "--json").json
    [restart] = status["setbacks"]
    assert restart["cause"]["host"] == "node01" and "shutting down" in restart["cause"]["message"]
    assert status["attempts"][1]["waited"] < 300
    assert said_by_rank(fleet.run("tail").out) == {0: ["at the end"]}


def test_a_wrong_clock_is_named_and_does_not_disorder_the_log(fleet):
    fleet[1].sudo("date --set='-1 hour'")
    try:
        hosts = fleet.check()
        assert "host.clock" not in findings(hosts["node01"])
        assert re.search(r"3[56]\d\d s behind", findings(hosts["node02"])["host.clock"]["message"])
        script = "sleep $((RANK * 20)); echo $((RANK + 1)); sleep 40; echo $((RANK + 3))"
        followed = fleet.launch(script).out
        for output in (followed, fleet.run("tail").out):
            assert [line.split()[-1] for line in output.splitlines()] == ["1", "2", "3", "4"]
    finally:
        fleet[1].sudo("date --set='+1 hour'")


@pytest.fixture
def nfs_home(fleet):
    """builder's home on node01 is also that on node02."""
    server, client = fleet.hosts
    server.sudo(
        f"echo '/home/builder {client.address}(rw,no_subtree_check)' >/etc/exports;"
        "echo '[nfsd]\ngrace-time=10\nlease-time=10' >/etc/nfs.conf; systemctl restart nfs-server"
    )
    client.sudo(f"mount -t nfs4 -o timeo=20 {server.address}:/home/builder /home/builder")
    yield server
    server.sudo("nft flush ruleset")
    client.sudo("umount --lazy /home/builder")
    server.sudo("systemctl stop nfs-server")


def test_a_job_on_a_shared_nfs_home_rides_out_a_stall(fleet, nfs_home):
    script = "until [ -e /tmp/end ]; do echo $((line += 1)); sleep 1; done; echo last"
    flags = ("--procs", "1:2", "--max-restarts", 1, "--host-timeout", 15)
    fleet.launch(script, *flags, "--detach", *AS_BUILDER)
    nfs_home.sudo(STALL)
    time.sleep(45)
    nfs_home.sudo("nft flush ruleset")
    status = fleet.status(*AS_BUILDER)
    assert (status["state"], status["restarts"]) == ("running", 0)
    for host in fleet.hosts:
        host.sudo("touch /tmp/end")
    fleet.run("wait", *AS_BUILDER)
    for rank in (0, 1):
        said = said_by_rank(fleet.run("tail", "-n", "all", "--rank", rank, *AS_BUILDER).out)[rank]
        assert said == [*map(str, range(1, len(said))), "last"]


def test_check_ends_and_points_to_the_home_while_it_is_stalled(fleet, nfs_home):
    fleet.check(*AS_BUILDER)
    nfs_home.sudo(STALL)
    fleet[1].sudo("echo 3 >/proc/sys/vm/drop_caches")
    hosts = fleet.check(*AS_BUILDER, expect=1)
    assert hosts["node01"]["status"] in ("ok", "warn")
    [finding] = hosts["node02"]["findings"]
    assert "home" in finding["fix"]
    assert "/home/builder" in findings(fleet.check()["node02"])["disk.hung_mount"]["message"]


def test_the_runtimes_verbs_carry_data_over_soft_roce_where_a_host_has_none(with_runtime):
    fleet = with_runtime
    program = fleet.folder / "pingpong"
    program.write_bytes((PREFIX / "bin/ibv_rc_pingpong").read_bytes())
    subprocess.run([PREFIX / "bin/patchelf", "--remove-rpath", program], check=True)
    for host in fleet.hosts:
        host.sudo(
            "test ! -e /etc/libibverbs.d; modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0"
        )
        host.sh("cat >pingpong; chmod +x pingpong", stdin=program.read_bytes())
    try:
        assert [host["readings"]["rdma_ports"] for host in fleet.check().values()] == ["1", "1"]
        # Under the runtime's mpirun, as the trainer's NCCL is.
        line = ".clusterctl/runtime/*/bin/mpirun -n 1 ./pingpong --gid-idx 1 --iters 20 --chk"
        with ThreadPoolExecutor() as pool:
            listening = pool.submit(fleet[0].attempt, line, "tester")
            eventually(lambda: listening.done() or ":18515 " in fleet[0].sudo("ss -ltn"), 300)
            runs = [fleet[1].attempt(f"{line} {fleet[0].address}", "tester"), listening.result()]
        for run in runs:
            assert (run.returncode, run.stderr) == (0, b"") and b"20 iters in" in run.stdout
    finally:
        for host in fleet.hosts:
            host.sudo("rdma link delete rxe0")


def test_the_user_data_of_a_ttl_sets_a_timer_that_bars_no_login(fleet):
    aws = Aws(fleet, scripted=True)
    up = ("ec2", "up", "lab", "--type=c5.large", "--ttl=10m", "--private", "--wait=0", "--yes")
    Fleet.run(fleet, *up, "-f", "rented")
    boothook = base64.b64decode(aws.requests("RunInstances")[0]["UserData"])
    for host in fleet.hosts:
        try:
            host.sudo("sh", stdin=boothook)
            host.sudo("shutdown -c")
            assert host.sudo("systemctl is-active clusterctl-end.timer") == "active\n"
            assert "systemctl poweroff" in host.sudo("systemctl show -p ExecStart clusterctl-end")
            delay = host.sudo("systemctl show -p TimersMonotonic clusterctl-end.timer")
            assert re.search(r"OnActiveUSec=\dmin", delay)
            assert "host.ending" in findings(fleet.check("-w", host.name)[host.name])
        finally:
            host.sudo("systemctl stop clusterctl-end.timer; rm -rf /etc/clusterctl")
