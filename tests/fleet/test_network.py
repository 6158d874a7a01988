"""Choosing and proving the interface."""

import pytest

from tests.support.fleet import SUBNET, TINY, findings
from tests.support.host import nft, variables_of
from tests.support.waiting import eventually

ONE_STEP = (*TINY, "--steps", 1, "--batch-size", 2)


def interfaces(plan):
    return [host["interface"] for host in plan["hosts"]]


def refusal(fleet, *flags):
    error = fleet.run("train", *ONE_STEP, *flags, expect=1).err
    assert not any((host.home / ".clusterctl/jobs").exists() for host in fleet.hosts)
    fleet.assert_nothing_left()
    return error


def bytes_sent(host, interface):
    [line] = [
        line
        for line in host.sudo("cat /proc/net/dev").splitlines()
        if line.lstrip().startswith(f"{interface}:")
    ]
    return int(line.partition(":")[2].split()[8])


def split_into_two_subnets(fleet):
    """Moves the second host behind a router: the laptop."""
    fleet.laptop.sudo(
        "ip address add 10.88.0.254/24 dev lan; echo 1 >/proc/sys/net/ipv4/ip_forward"
    )
    fleet.laptop.sudo(
        "for file in /proc/sys/net/ipv4/conf/*/send_redirects; do echo 0 >$file; done"
    )
    fleet[0].sudo(f"ip route add 10.88.0.0/24 via {SUBNET}.254")
    fleet[1].sudo("ip address flush dev eth0; ip address add 10.88.0.2/24 dev eth0")
    fleet[1].sudo(f"ip route add {SUBNET}.0/24 via 10.88.0.254")
    fleet.write_ssh_config("Host node02\n  HostName 10.88.0.2\n")


def test_the_real_network_is_found_under_any_name(make_fleet):
    fleet = make_fleet(8)
    for host in fleet.hosts:
        host.add_isolated_interface("docker0", "172.17.0.1/16")
    fleet[1].rename_interface("eth0", "eno1")
    fleet[1].add_isolated_interface("eth0", "192.168.9.2/24")
    fleet[7].rename_interface("eth0", "ens5")
    plan = fleet.plan()
    assert interfaces(plan) == ["eth0", "eno1", *["eth0"] * 5, "ens5"]
    assert plan["hosts"][1]["env"]["NCCL_SOCKET_IFNAME"] == "=eno1"

    fleet.run("train", *ONE_STEP)
    gradient_bytes = 40e6
    assert bytes_sent(fleet[1], "eno1") > gradient_bytes / 2
    assert bytes_sent(fleet[1], "eth0") + bytes_sent(fleet[1], "docker0") < 1e5


def test_a_name_that_resolves_to_loopback_is_never_used(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.add_name("127.0.1.1", host.name)
    fleet.run("train", *ONE_STEP)
    fleet.run("train", *fleet.use_program("sleep 1000"), "--detach")
    assert variables_of(eventually(fleet[1].ranks)[1])["GLOO_SOCKET_IFNAME"] == "eth0"


@pytest.mark.parametrize(
    "verdict, symptom", [("reject with tcp reset", "refused"), ("drop", "no answer")]
)
def test_a_firewall_is_named_before_any_rank_starts(make_fleet, verdict, symptom):
    fleet = make_fleet(8)
    fleet[4].block_high_ports(verdict)
    error = refusal(fleet)
    assert f"no path from node01 ({SUBNET}.1 on eth0) to node05 ({SUBNET}.5 on eth0)" in error
    assert symptom in error and "each with node05 at one end" in error and "firewall" in error


def test_one_blocked_pair_among_the_later_hosts_is_found(make_fleet):
    fleet = make_fleet(5)
    fleet[1].firewall(f"ip saddr {fleet[3].address} tcp flags & (syn|ack) == syn reject")
    assert "from node04" in (error := refusal(fleet)) and "to node02" in error


def test_a_small_mtu_between_the_hosts(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.sudo("ip link set eth0 mtu 9000")
        # The laptop's own path stays good, as it would on another network.
        host.sudo(f"ip route add {SUBNET}.254 dev eth0 mtu 1500 advmss 1460")
    assert "large ones are lost (the MTUs are 9000 and 9000)" in refusal(fleet)


def test_unequal_mtus_are_a_finding(make_fleet):
    fleet = make_fleet(3)
    fleet[2].sudo("ip link set eth0 mtu 1400")
    hosts = fleet.check()
    assert [host["status"] for host in hosts.values()] == ["ok", "ok", "warn"]
    assert "is 1400, against 1500" in findings(hosts["node03"])["network.mtu"]["message"]


def test_hosts_in_two_routed_subnets(make_fleet):
    fleet = make_fleet(2)
    split_into_two_subnets(fleet)
    assert "through routers" in fleet.run("train", *ONE_STEP).err


def test_nat_between_the_hosts(make_fleet):
    fleet = make_fleet(2)
    split_into_two_subnets(fleet)
    nft(fleet.laptop, "nat", "nat hook postrouting priority 100", "ip saddr 10.88.0.2 masquerade")
    error = refusal(fleet)
    assert "from node02" in error and f"NAT changes the source address to {SUBNET}.254" in error


def test_fixed_ports_are_not_needed(make_fleet):
    fleet = make_fleet(2)
    fleet[0].start_sshd("Port 22", "Port 29400", "Port 29500", "Port 1024")
    jobs = [fleet.start("train", *ONE_STEP) for _ in range(2)]
    assert [job.wait(120) for job in jobs] == [0, 0]


def test_a_shared_subnet_that_leads_nowhere_is_passed_over(make_fleet):
    fleet = make_fleet(2)
    for number, host in enumerate(fleet.hosts, 1):
        host.add_isolated_interface("dead0", f"10.99.0.{number}/24")
        fleet.plug(host, "fast0", f"10.66.0.{number}/24", bridge="fast")
        host.await_link("fast0")
        host.firewall("iifname eth0 tcp flags & (syn|ack) == syn tcp dport != 22 reject")
    assert interfaces(fleet.plan()) == ["fast0", "fast0"]
    assert interfaces(fleet.plan("--interface", "10.66.0.0/16")) == ["fast0", "fast0"]
    assert "no path from" in refusal(fleet, "--interface", "eth0")
    assert "found: eth0, dead0, fast0" in refusal(fleet, "--interface", "ib0")


@pytest.mark.parametrize(
    "names", [("ubuntu",) * 3, ("n1.east", "n1.west", "n1"), ("localhost",) * 3]
)
def test_hosts_whose_own_names_collide(make_fleet, names):
    fleet = make_fleet(3)
    for host, name in zip(fleet.hosts, names, strict=True):
        host.sudo(f"hostname {name}")
    fleet.write_hostfile("node01 slots=1\nnode02 slots=2\nnode03 slots=1\n")
    assert fleet.run("train", *ONE_STEP, "--json").json["ranks"] == 4
