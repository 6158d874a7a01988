"""GPU jobs on hosts with InfiniBand, RoCE or EFA, whose ports are stand-ins in /sys."""

from tests.support.fleet import TINY, said_by_rank
from tests.support.gpus import report_of

INFINIBAND = [("mlx5_0", "InfiniBand", 400), ("mlx5_1", "InfiniBand", 400)]
EFA = [("efa_0", "Unknown", 100)]
EFA_SOFTWARE = ("libibverbs.so.1", "libfabric.so.1", "libnccl-net.so", "libcudart.so")
# Logs as NCCL does: to the file that it is given, and by the level.
NCCL = """say() { echo "$(hostname):1:1 [0] $*" >>"${NCCL_DEBUG_FILE:-/dev/stdout}"; }
    [ $NCCL_DEBUG != INFO ] || say NCCL INFO Using network $(cat network)
    say 'net.cc:1 NCCL WARN a warning'; sleep 0.3; echo trained"""


def fleet_with(make_fleet, ports, **options):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.replay_gpus(report_of(1))
        host.pretend_rdma(*ports, **options)
    return fleet


def test_the_plan_names_the_ports_and_says_why(make_fleet):
    fleet = fleet_with(make_fleet, [*INFINIBAND, ("mlx5_bond_0", "Ethernet", 200)])
    shown = fleet.launch("true", "--dry-run").out
    assert "NCCL_IB_HCA leaves out 1 port of another kind" in shown
    assert "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1" in shown.replace("'", "")
    fleet[1].write(".nccl.conf", "NCCL_IB_HCA=mlx5_1\n")
    assert ["NCCL_IB_HCA" in host["env"] for host in fleet.plan()["hosts"]] == [True, False]


def test_a_job_without_the_efa_plugin_starts_only_when_told_to(make_fleet):
    fleet = fleet_with(make_fleet, EFA, libraries=EFA_SOFTWARE)
    assert "through aws-ofi-nccl" in fleet.launch("true").err
    (fleet[1].home / "lib/libnccl-net.so").unlink()
    refusal = fleet.launch("touch ran", expect=1).err
    assert "node02: NCCL would use TCP" in refusal and "libnccl-net.so" in refusal
    assert not (fleet[0].home / "ran").exists()
    fleet.launch("true", "--ignore", "network.fallback")
    fleet.launch("true", "--gpus", 1)
    fleet[1].write("plugin/libnccl-net.so", "")
    fleet[0].write("plugin/libnccl-net.so", "")
    fleet.launch("true", "--setenv", "LD_LIBRARY_PATH=/home/tester/lib:/home/tester/plugin")


def test_nccl_on_sockets_is_told_in_the_log_and_the_status(make_fleet):
    fleet = fleet_with(make_fleet, INFINIBAND)
    fleet[0].write("network", "IB")
    fleet[1].write("network", "Socket")
    result = fleet.launch(NCCL)
    said = said_by_rank(result.out)
    assert said[0] == ["node01:1:1 [0] net.cc:1 NCCL WARN a warning", "trained"]
    assert "WARNING: NCCL is using TCP sockets" in said[1][0] and len(said[1]) == 3
    assert "node02: NCCL is using TCP sockets" in result.err
    assert fleet.status()["hosts_on_sockets"] == ["node02"]

    talkative = fleet.launch(NCCL, "--setenv", "NCCL_DEBUG=INFO")
    assert "Using network IB" in talkative.out and "WARNING: NCCL" in talkative.out
    assert "WARNING" not in fleet.launch(NCCL, "--setenv", "NCCL_IB_DISABLE=1").out


def test_an_excluded_interface_does_not_abort_open_mpi(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.add_isolated_interface("docker0", "172.17.0.1/16")
    train = ("train", "--procs", 2, *TINY, "--steps", 1)
    fleet.run(*train, "--mpi-options", "--mca btl_tcp_if_exclude lo,docker0")
    fleet.run(*train, "--setenv", "OMPI_MCA_btl_tcp_if_exclude=lo")
    fleet[1].write(".openmpi/mca-params.conf", "btl_tcp_if_exclude = lo\n")
    assert "btl_tcp_if_exclude gets every other interface" in fleet.run(*train).err
