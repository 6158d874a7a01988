"""Where a channel's copy goes, how it is kept whole, and what takes a detour through the laptop."""

from tests.support.aws import Aws
from tests.support.fleet import TINY, said_by_rank
from tests.support.images import write_colours
from tests.support.job_files import start
from tests.support.rented import give_instance_storage
from tests.support.waiting import eventually

SHOW = 'cd "$CLUSTERCTL_CHANNEL_TRAIN"; echo $(grep -r "" . | sort)'
LOCAL = "--channel=train=data"
IN_S3 = "--channel=train=s3://lab/train"


def with_s3(fleet, objects):
    aws = Aws(fleet, scripted=True)
    for host in fleet.hosts:
        aws.give_cli(host)
    aws.put(objects)
    return aws


def test_the_cache_is_read_only_and_a_copy_that_has_lost_files_is_made_again(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write("data/a", "a")
    fleet.laptop.write("data/deep/b", "b")
    meddle = (
        "cd $CLUSTERCTL_CHANNEL_TRAIN; exec 2>/dev/null; (echo x >>a); rm -f deep/b; touch new;"
    )
    whole = {0: ["./a:a ./deep/b:b"], 1: ["./a:a ./deep/b:b"]}
    assert said_by_rank(fleet.launch(meddle + SHOW, LOCAL).out) == whole

    fleet[1].sudo("rm .clusterctl/data/*/deep/b")
    again = fleet.launch(SHOW, LOCAL)
    assert said_by_rank(again.out) == whole and "cached on node01; from here to node02" in again.err

    # As the first release left its copies, one of them with a file that a script added.
    for host in fleet.hosts:
        host.sh("chmod -R u+w .clusterctl/data; truncate -s 0 .clusterctl/data/*.sealed")
    fleet[1].sh("cd .clusterctl/data/*/; echo >added")
    old = fleet.launch(meddle + SHOW, LOCAL)
    assert said_by_rank(old.out) == whole and "cached on node01; from here to node02" in old.err

    fleet.laptop.write("data/a", "A")
    fleet.launch("true", LOCAL)
    assert fleet[0].sh("stat -c %h .clusterctl/data/*/deep/b").split() == ["2", "2"]


def test_a_sagemaker_script_may_unpack_in_its_channel_and_the_next_job_sees_none_of_it(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.write("data/deep/a", "a")
    fleet.laptop.write("code/requirements.txt", "datasets\n")
    script = (
        SHOW
        + "; mv deep/a b; echo c >deep/c;"
        + SHOW
        + "; echo ${RANK-no} ${LOCAL_RANK-no} $MASTER_ADDR"
    )
    for _ in range(2):
        ran = fleet.launch(script, LOCAL, "--sagemaker", "--workdir=code", "--requirements=none")
        said = ["./deep/a:a", "./b:a ./deep/c:c", "no no 127.0.0.1"]
        assert said_by_rank(ran.out) == {0: said}
    assert fleet.status()["requirements"] is None
    eventually(lambda: not any((fleet[0].home / ".clusterctl/views").iterdir()))


def test_channels_go_on_instance_storage_where_they_fit(make_fleet, tmp_path):
    fleet = make_fleet(2)
    give_instance_storage(fleet[0], "40m")
    folder = write_colours(tmp_path / "colours")
    with_s3(
        fleet, {f"set/{one.relative_to(folder)}": one.read_bytes() for one in folder.rglob("*.png")}
    )
    fleet.run("train", *TINY[1:5], "--data=s3://lab/set", "--steps=1", "--batch-size=2")
    assert fleet[0].sh("find /opt/dlami/nvme -name '*.png'") and not list(
        fleet[0].home.rglob("*.png")
    )
    assert list(fleet[1].home.rglob("*.png"))

    fleet.laptop.write("data/big", bytes(10_000_000))
    ran = fleet.launch("realpath $CLUSTERCTL_CHANNEL_TRAIN", LOCAL, "--procs=1")
    assert "/home/tester/.clusterctl/data/" in ran.out


def test_no_room_and_a_large_detour_are_found_before_anything_is_copied(make_fleet):
    fleet = make_fleet(2)
    aws = with_s3(fleet, {"train/a": "123456"})
    fleet[0].sudo(
        "mkdir .clusterctl/data; mount -t tmpfs -o size=50m,uid=4242 small .clusterctl/data"
    )
    aws.script(inflation=1 << 30)
    assert (
        "does not fit: it needs 6.0 GiB"
        in fleet.launch("true", IN_S3, "-w", "node01", expect=1).err
    )

    fleet[1].sudo(
        "mkdir .clusterctl/data; mount -t tmpfs -o size=9g,uid=4242 large .clusterctl/data"
    )
    aws.give_cli(fleet[1], credentials=False)
    refused = fleet.launch("true", IN_S3, "-w", "node02", expect=2).err
    assert "(6.0 GiB) would go through this machine" in refused and "--instance-profile" in refused
    assert not list(fleet.laptop.home.glob(".cache/clusterctl/s3/*/*"))
    fleet.laptop.sudo("mkdir -p .cache; mount -t tmpfs -o size=9g,uid=4242 large .cache")
    assert said_by_rank(fleet.launch(SHOW, IN_S3, "-w", "node02", "--yes").out) == {
        0: ["./a:123456"]
    }

    aws.put({"train/b": bytes(60_000_000)})
    aws.script(inflation=0)
    full = fleet.launch("true", IN_S3, "-w", "node01", expect=1).err
    assert "does not fit in" in full and "sending" not in full
    assert not fleet[0].sh("find .clusterctl/data -size +1")


def test_a_prefix_that_changes_while_it_is_copied_is_not_sealed(make_fleet):
    fleet = make_fleet(1)
    with_s3(fleet, {"train/a": "1"})
    fleet[0].sh("mv bin/aws bin/real-aws")
    fleet[0].install(
        "aws", 'real-aws "$@" || exit; [ "$2" != sync ] || real-aws s3 cp bin/aws s3://lab/train/b'
    )
    assert "has changed since" in fleet.launch("true", IN_S3, expect=1).err
    assert not list(fleet[0].home.glob(".clusterctl/data/*.sealed"))


def test_each_host_gets_its_shard_and_a_spare_that_of_the_host_that_it_replaces(make_fleet):
    fleet = make_fleet(3)
    names = ("a/1", "a/[2]", "b/3", "b/é 4", "c")
    with_s3(fleet, {f"train/{name}": str(number) for number, name in enumerate(names)})
    shards = {0: ["./a/1:0 ./b/3:2 ./c:4"], 1: ["./a/[2]:1 ./b/é 4:3"]}
    sharded = ("--procs=2", "--shard=train")
    script = SHOW + "; [ $CLUSTERCTL_ATTEMPT = 1 ] || exec sleep 3000"
    start(fleet, script, IN_S3, *sharded, "--max-restarts=1")
    eventually(lambda: said_by_rank(fleet.run("tail", "--no-follow").out) == shards)
    stored = [len(host.sh("find .clusterctl/data/*/ -type f").splitlines()) for host in fleet.hosts]
    assert stored == [3, 2, 5]
    fleet[1].kill(" runner ")
    assert fleet.run("wait", "--json").json["hosts"][1]["name"] == "node03"
    assert said_by_rank(fleet.run("tail").out) == shards

    piped = fleet.launch("cat ${CLUSTERCTL_CHANNEL_TRAIN}_0", IN_S3, *sharded, "--input-mode=Pipe")
    assert said_by_rank(piped.out) == {0: ["024"], 1: ["13"]}
    fleet.laptop.sh("cp -r seed/train data")
    assert said_by_rank(fleet.launch(SHOW, LOCAL, *sharded).out) == shards
    few = fleet.launch("true", "--channel=train=data/a", "--shard=train", expect=2).err
    assert "has 2 files for 3 hosts" in few


def test_a_pipe_for_several_ranks_needs_the_users_word(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.write("data/a", "a")
    flags = (LOCAL, "--input-mode=Pipe", "--procs-per-host=2")
    assert "one pipe of channel train for its 2 ranks" in fleet.launch("true", *flags, expect=2).err
    fleet.launch("true", *flags, "--ignore=job.shared_pipe")


def test_hosts_that_may_not_write_or_lose_the_right_are_relayed(make_fleet):
    fleet = make_fleet(1)
    aws = with_s3(fleet, {})
    keys = ("--setenv=AWS_ACCESS_KEY_ID=host", "--setenv=AWS_SECRET_ACCESS_KEY=very-secret")
    output = ("--output=s3://lab/jobs",)
    fleet[0].write(
        ".aws/credentials", "[default]\naws_access_key_id = host\naws_secret_access_key = x\n"
    )
    aws.script(read_only="host")
    relayed = fleet.launch("true", *output).err
    assert "through this machine" in relayed and "AccessDenied" in relayed

    aws.script()
    expiring = fleet.launch(
        "true", *output, *keys, "--setenv=AWS_SESSION_TOKEN=for-an-hour", "--dry-run"
    )
    assert "AWS_SESSION_TOKEN will expire" in expiring.out
    script = "until [ -e ~/go ]; do sleep 0.1; done; echo >$CLUSTERCTL_CHECKPOINT_FOLDER/late; sleep 3000"
    job = start(fleet, script, *output)
    assert not any("probe" in key for key in aws.stored())
    aws.script(read_only="host")
    fleet[0].write("go", "")
    eventually(lambda: "the hosts cannot send to the --output" in fleet.run("status").out, 60)
    fleet.start("wait")
    eventually(lambda: aws.stored(f"jobs/{job}/checkpoints/late"), 60)
