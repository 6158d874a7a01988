"""ec2 up, ls and down, through the real aws CLI."""

import json
import re
import signal
import subprocess

from tests.support.aws import NOTHING, Aws
from tests.support.fleet import TINY, said_by_rank
from tests.support.waiting import eventually

AMI = "ami-785db401"
OPEN = ("--ssh-from", "192.0.2.77/24")
QUICKLY = ("--yes", "--wait", "0")
ENDLESS = ("--ttl", "never")


def fault(action, times=1, **effect):
    return {"action": action, "times": times, **effect}


def interfaces(launch):
    names = ("NetworkCardIndex", "DeviceIndex", "InterfaceType")
    count = sum(name.endswith(".DeviceIndex") for name in launch)
    return [
        tuple(launch[f"NetworkInterface.{n + 1}.{name}"] for name in names) for n in range(count)
    ]


def test_up_twice_ls_and_down_leave_exactly_the_right_resources(make_fleet):
    fleet = make_fleet(0)
    aws = Aws(fleet)
    aws.boto(f"""
ec2.create_key_pair(KeyName='theirs')
ec2.create_security_group(GroupName='theirs', Description='theirs')
ec2.allocate_address()
tags = [{{'Key': 'Name', 'Value': 'big'}}, {{'Key': 'clusterctl:fleet', 'Value': 'big2'}}]
for count in (1, 2):
    ec2.run_instances(ImageId='{AMI}', MinCount=1, MaxCount=1, TagSpecifications=[{{'ResourceType': 'instance', 'Tags': tags[:count]}}])
""")
    before = aws.resources()
    up = ("ec2", "up", "big", "--type", "g5.xlarge", "--count", "2", "--ami", AMI, *OPEN)

    assert "hosts exists, and is not the hostfile" in fleet.run(*up, expect=2).err
    assert "--ttl 8h, or give --ttl never" in fleet.run(*up, "-f", "big", expect=2).err
    up += ENDLESS
    unconfirmed = fleet.run(*up, "-f", "big", expect=2).err
    assert "2 g5.xlarge with 1 A10G each, on demand" in unconfirmed
    assert re.search("price +not shown", unconfirmed)
    assert "open to 192.0.2.0/24" in unconfirmed and "add --yes" in unconfirmed
    assert aws.resources() == before

    fleet.laptop.write("big.new", "the user's own")
    rented = fleet.run(*up, "-f", "big", *QUICKLY, "--json").json["instances"]
    assert (fleet.laptop.home / "big.new").read_text() == "the user's own"
    after = aws.resources()
    assert after == before | {
        "instances": sorted(before["instances"] + [one["id"] for one in rented]),
        "groups": ["clusterctl-big", "theirs"],
        "keys": ["clusterctl-big", "theirs"],
    }
    (key,) = (fleet.laptop.home / ".clusterctl/ec2").glob("*.pem")
    assert key.stat().st_mode & 0o777 == 0o600 and "PRIVATE KEY" in key.read_text()
    assert (fleet.laptop.home / "big").read_text().splitlines()[1:] == [
        f"ubuntu@{one['public_address']} address={one['private_address']}"
        f" identity=~/.clusterctl/ec2/{key.name} host_key_alias={one['id']}"
        for one in rented
    ]
    group = aws.boto("result = ec2.describe_security_groups(GroupNames=['clusterctl-big'])")[
        "SecurityGroups"
    ][0]
    rules = {rule["IpProtocol"]: rule for rule in group["IpPermissions"]}
    assert (rules["tcp"]["ToPort"], rules["tcp"]["IpRanges"]) == (22, [{"CidrIp": "192.0.2.0/24"}])
    assert not rules["-1"]["IpRanges"] and len(rules) == 2
    assert [pair["GroupId"] for pair in rules["-1"]["UserIdGroupPairs"]] == [group["GroupId"]]

    repeated = fleet.run(*up[:-2], "-f", "big", "--ttl", "1h", *QUICKLY).err
    assert (
        "no instance is provisioned" in repeated
        and "--ttl does not apply to the 2 instances" in repeated
    )
    assert aws.resources() == after
    listed = [line.split() for line in fleet.run("ec2", "ls").out.splitlines()]
    assert (
        listed[1][:5] == ["big", "us-east-1a", "g5.xlarge", "2", "running"] and "never" in listed[1]
    )

    down = ("ec2", "down", "big", "-f", "big", "--yes")
    assert "did not answer" in fleet.run(*down, expect=1).err
    assert aws.resources() == after
    fleet.run(*down, "--discard")
    assert aws.resources() == before
    assert not key.exists() and not (fleet.laptop.home / "big").exists()


def test_a_rented_fleet_runs_jobs_and_down_spares_them(make_fleet):
    fleet = make_fleet(2)
    aws = Aws(fleet, scripted=True)
    aws.rent_out_hosts(
        paging=True,
        faults=[
            fault("DescribeKeyPairs", 2, code="RequestLimitExceeded"),
            fault("AuthorizeSecurityGroupEgress", code="InvalidGroup.NotFound"),
            fault("RunInstances", code="InsufficientInstanceCapacity"),
            fault("DeleteSecurityGroup", code="DependencyViolation"),
        ],
    )
    fleet[1].stop_sshd()
    up = ("ec2", "up", "lab", "--type", "g4dn.8xlarge", "--count", "2", "-l", "tester", "--yes")
    terms = ("--spot", "--max-price", "1.5", "--ttl", "2h", "--instance-profile", "reader")
    aws.cli("iam", "create-instance-profile", "--instance-profile-name", "reader")
    child = fleet.start(*up, *OPEN, *terms, stderr=subprocess.PIPE, text=True)
    said = ""
    while "waiting for SSH" not in said:
        assert child.poll() is None, said + child.stderr.read()
        said += child.stderr.readline()
    fleet[1].start_sshd()
    assert child.wait(60) == 0
    assert "us-east-1a: InsufficientInstanceCapacity; trying us-east-1b" in said

    assert "deeplearning/ami/x86_64/base-oss-nvidia" in aws.requests("GetParameter")[0]["Name"]
    assert aws.requests("CreatePlacementGroup")[0]["Strategy"] == "cluster"
    refused, launch = aws.requests("RunInstances")
    assert refused["ClientToken"] != launch["ClientToken"]
    assert interfaces(launch) == [("0", "0", "efa")]
    wanted = {
        "MinCount": "2",
        "ImageId": AMI,
        "Placement.GroupName": "clusterctl-lab",
        "InstanceMarketOptions.MarketType": "spot",
        "InstanceMarketOptions.SpotOptions.MaxPrice": "1.5",
        "InstanceInitiatedShutdownBehavior": "terminate",
        "IamInstanceProfile.Name": "reader",
        "BlockDeviceMapping.1.Ebs.DeleteOnTermination": "true",
        "BlockDeviceMapping.1.Ebs.Encrypted": "true",
        "BlockDeviceMapping.1.Ebs.Throughput": "1000",
    }
    assert launch | wanted == launch

    timer = (fleet[0].state / "timer").read_text()
    assert 7000 < int(re.search(r"--on-active=(\d+) .* systemctl poweroff", timer)[1]) <= 7200
    assert re.search(r"price +\$[\d.]+ an hour at present, or \$\d+ until its end", said)

    at_risk = ("--ignore", "job.fleet_ends")
    ran = fleet.launch(
        "echo $MASTER_ADDR >$CLUSTERCTL_JOB_FOLDER/result; hostname", "--transport", "ssh", *at_risk
    )
    assert "named by address= in the hostfile" in ran.err
    assert sorted(said_by_rank(ran.out).values()) == [["node01"], ["node02"]]
    assert (fleet.laptop.home / ".ssh/known_hosts").read_text().startswith("i-")
    assert "new host key" not in said + child.stderr.read() + ran.err
    in_log_dir = fleet.run("train", *TINY, "--steps", 1, "--log-dir", "runs", "--json").json["job"]
    running = fleet.launch("sleep 100", "--detach", *at_risk).out.strip()
    warned = fleet.run("ec2", "down", "lab", "--yes", expect=1).err
    assert "may be billing" in warned and not aws.requests("TerminateInstances")
    fleet.run("ec2", "down", "lab", "--yes", "--discard")
    aws.script()
    assert f"job {running} is still running" in warned and warned.count("were never fetched") == 2
    assert f"job {in_log_dir} has results" in warned
    assert aws.resources() == NOTHING
    assert aws.requests("DeletePlacementGroup")[0]["GroupName"] == "clusterctl-lab"


def test_many_efa_devices_get_elastic_addresses_which_a_shortage_gives_back(make_fleet):
    fleet = make_fleet(0)
    aws = Aws(fleet, scripted=True)
    up = (
        "ec2",
        "up",
        "big",
        "--type",
        "p5.48xlarge",
        "--reservation",
        "cr-1",
        "-f",
        "big",
        *OPEN,
        *QUICKLY,
    )
    aws.script(faults=[fault("RunInstances", code="InsufficientInstanceCapacity")])
    short = fleet.run(*up, expect=1).err
    assert "try later" in short and "may be billing" not in short
    assert aws.resources() == NOTHING | {"groups": ["clusterctl-big"], "keys": ["clusterctl-big"]}

    aws.script(faults=[fault("AssociateAddress", code="InvalidInstanceID.NotFound")])
    (instance,) = fleet.run(*up, "--json").json["instances"]
    assert aws.resources()["addresses"] == [instance["public_address"]]
    assert instance["ends"] == "2099-01-02T11:00:00Z"
    assert instance["zone"] == "us-east-1c" and not aws.requests("CreatePlacementGroup")
    launch = aws.requests("RunInstances")[-1]
    devices = [("0", "1", "efa-only"), *((str(card), "0", "efa-only") for card in range(1, 32))]
    assert interfaces(launch) == [("0", "0", "interface"), *devices]
    assert not any("AssociatePublicIpAddress" in name for name in launch)
    assert launch["InstanceMarketOptions.MarketType"] == "capacity-block"
    assert (
        launch["CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"]
        == "cr-1"
    )
    crowded = fleet.run(*up, "--count", "6", expect=2).err
    assert "so 5 more, and 1 of the 5" in crowded

    aws.cli("ec2", "terminate-instances", "--instance-ids", instance["id"])
    aws.boto("""
for one in ec2.describe_addresses()['Addresses']:
    if one.get('AssociationId'): ec2.disassociate_address(AssociationId=one['AssociationId'])""")
    assert "still pays for 1 Elastic IP" in fleet.run("ec2", "ls").err
    fleet.run("ec2", "down", "big", "--yes")
    assert aws.resources() == NOTHING


def test_ctrl_c_tells_what_bills_and_a_repeat_rents_nothing_twice_though_ec2_lists_late(make_fleet):
    fleet = make_fleet(0)
    aws = Aws(fleet, scripted=True)
    subnet = aws.boto("""
vpc = ec2.create_vpc(CidrBlock='10.9.0.0/16')['Vpc']['VpcId']
result = ec2.create_subnet(VpcId=vpc, CidrBlock='10.9.1.0/24', AvailabilityZone='us-east-1b')['Subnet']['SubnetId']
""")
    up = (
        "ec2",
        "up",
        "inner",
        "--type",
        "c5.large",
        "--private",
        "--subnet",
        subnet,
        "-f",
        "inner",
        *ENDLESS,
        *QUICKLY,
    )
    aws.script(faults=[fault("RunInstances", delay=60)])
    child = fleet.start(*up, "--count", "2", stderr=subprocess.PIPE, text=True)
    eventually(
        lambda: (aws.folder / "requests.jsonl").exists() and aws.requests("RunInstances"), 60
    )
    assert "another clusterctl is working on fleet inner" in fleet.run(*up, expect=1).err
    child.send_signal(signal.SIGINT)
    said = child.communicate(timeout=30)[1]
    assert child.returncode == 130
    assert "open to 10.9.0.0/16" in said and "clusterctl ec2 down inner" in said

    aws.script(
        faults=[
            fault("DescribeInstances", 2, unlisted=True),
            fault("DescribeInstances", code="InvalidInstanceID.NotFound"),
        ]
    )
    rented = fleet.run(*up, "--count", "2", "--json").json["instances"]
    first, repeated = aws.requests("RunInstances")
    assert first == repeated and first["NetworkInterface.1.AssociatePublicIpAddress"] == "false"
    assert aws.resources()["instances"] == sorted(one["id"] for one in rented) and len(rented) == 2
    assert (fleet.laptop.home / "inner").read_text().count("ubuntu@10.9.1.") == 2


def test_a_repeat_rents_what_the_fleet_has_and_adds_no_public_address(make_fleet):
    fleet = make_fleet(0)
    aws = Aws(fleet, scripted=True)
    aws.cli("iam", "create-instance-profile", "--instance-profile-name", "reader")
    up = ("ec2", "up", "inner", "-f", "inner", *QUICKLY)
    terms = ("--type=p4d.24xlarge", "--private", "--spot", "--max-price=9", "--disk=333")
    fleet.run(*up, *terms, "--instance-profile=reader", "--ttl=3h")
    fleet.run(*up, "--ssh-from", "10.1.2.3")
    fleet.run(*up, "--count=2")
    first, second = aws.requests("RunInstances")
    tokens = {first["ClientToken"], second["ClientToken"]}
    assert {name for name in first | second if first.get(name) != second.get(name)} == {
        name for name in first if first[name] in tokens
    }
    assert not aws.requests("AllocateAddress")
    for flag in ("--no-efa", "--instance-profile=writer", "--placement-group=other"):
        assert "fleet inner has" in fleet.run(*up, "--count=3", flag, expect=2).err


def test_a_fleet_is_found_where_it_was_made_and_only_its_owner_changes_it(make_fleet):
    fleet = make_fleet(0)
    aws = Aws(fleet, scripted=True)
    up = ("ec2", "up", "far", "-f", "far", "--type=c5.large", "--count=2", *OPEN, *QUICKLY)
    offer = fleet.run(*up, "--ttl=10h", "--region=us-west-2").err
    assert "$5.00 an hour, or $50 until its end" in offer
    asked = {one["Field"]: one["Value"] for one in aws.requests("GetProducts")[0]["Filters"]}
    assert (asked["regionCode"], asked["instanceType"]) == ("us-west-2", "c5.large")
    (listed,) = fleet.run("ec2", "ls", "--json").json["fleets"]
    assert (listed["region"], len(listed["instances"])) == ("us-west-2", 2)

    down = ("ec2", "down", "far", "--yes", "--discard")
    assert "one was made in us-west-2" in fleet.run(*down, "--region=eu-west-1", expect=1).err
    stranger = {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other"}
    assert "account 999999999999 has no" in fleet.run(*down, env=stranger, expect=1).err
    assert "another account" in fleet.run("ec2", "ls", env=stranger, expect=1).err
    assert "--all-regions" in fleet.run("ec2", "down", "fra", "--yes", expect=1).err

    (record,) = (fleet.laptop.home / ".clusterctl/ec2").glob("*.fleet")
    assert json.loads(record.read_text())["format"] == 1
    fleet.laptop.sudo("hostname renamed")
    fleet.run(*down, "--dry-run")
    record.unlink()
    for command in (up, (*down, "-f", "far")):
        assert "belongs to tester@laptop" in fleet.run(*command, expect=2).err
    assert "is gone" in fleet.run(*down, "-f", "far", "--owner=tester@laptop").err
    assert "has no fleet far" in fleet.run(*down, "--region=us-west-2").err


def test_up_fails_for_a_host_that_is_not_the_instance_or_will_not_end(make_fleet):
    fleet = make_fleet(1)
    aws = Aws(fleet, scripted=True)
    aws.rent_out_hosts(has_cloud_init=False)
    up = ("ec2", "up", "lab", "--type=c5.large", "--ttl=1h", "-l", "tester", "--yes", *OPEN)
    untimed = fleet.run(*up, expect=1).err
    assert "will not end by itself" in untimed and "may be billing" in untimed

    (fleet.laptop.home / ".ssh/known_hosts").unlink()
    fleet[0].change_host_key()
    assert "host key has changed" in fleet.run(*up, "--wait=1", expect=1).err
    assert "publickey" not in fleet[0].sshd_log()
