import json
import re
import subprocess

from tests.support.clocks import clock_from_file
from tests.support.fleet import SUBNET
from tests.support.machine import HOME, UID
from tests.support.waiting import eventually

RANK = "$OMPI_COMM_WORLD_RANK"


def lines_of(fleet, *flags):
    return [json.loads(line) for line in fleet.run("tail", "--json", *flags).out.splitlines()]


def texts(fleet, *flags):
    return [line["text"] for line in lines_of(fleet, *flags)]


def test_lines_are_merged_by_time_folded_and_filtered(make_fleet):
    fleet = make_fleet(2, shared_home=True)
    # The ranks take turns, last rank first, by way of the home that they share.
    script = f"""echo ready
        until [ -e turn{RANK} ] || [ {RANK} = 3 ]; do sleep 0.05; done
        echo "turn of {RANK}"; sleep 0.2; touch turn$(({RANK} - 1))"""
    fleet.run("train", "--procs", 4, *fleet.use_program(script))

    assert fleet.run("tail").out.splitlines() == [
        "node[01-02] ranks 0-3 | ready",
        "node02 rank 3 | turn of 3",
        "node02 rank 2 | turn of 2",
        "node01 rank 1 | turn of 1",
        "node01 rank 0 | turn of 0",
    ]
    assert texts(fleet, "-n", 2) == ["turn of 1", "turn of 0"]
    assert texts(fleet, "-n", 0) == []
    assert texts(fleet, "--rank", "0,2") == ["ready", "turn of 2", "turn of 0"]
    assert texts(fleet, "--host", "node02") == ["ready", "turn of 3", "turn of 2"]
    assert texts(fleet, "--grep", r"of [23]$", "-n", 1) == ["turn of 2"]
    assert re.match(r"\d\d:\d\d:\d\d\.\d{3} node", fleet.run("tail", "-t").out)
    assert "ranks are 0 to 3" in fleet.run("tail", "--rank", 4, expect=2).err
    assert "--grep" in fleet.run("tail", "--grep", "(", expect=2).err


def test_dropped_connections_lose_and_repeat_no_line(make_fleet):
    fleet = make_fleet(2)
    script = f"n=0; until [ -e enough ]; do echo {RANK}:$n; n=$((n + 1)); sleep 0.01; done; echo {RANK}:end:$n"
    fleet.run("train", *fleet.use_program(script), "--detach")
    output, notices = fleet.folder / "output", fleet.folder / "notices"
    with output.open("w") as out, notices.open("w") as err:
        tail = fleet.start("tail", "-n", "all", "--timeout", 2, stdout=out, stderr=err)

    def await_more_from(host):
        seen = output.read_text().count(host.name)
        eventually(lambda: output.read_text().count(host.name) > seen + 20)

    await_more_from(fleet[1])
    fleet[1].kill("sshd-session")  # Closed with a word...
    eventually(lambda: "node02: connected again" in notices.read_text())
    fleet[0].firewall(f"ip saddr {SUBNET}.254 drop")  # ...and without one.
    eventually(lambda: "node01" in notices.read_text())
    await_more_from(fleet[1])
    fleet[0].open_firewall()
    await_more_from(fleet[0])
    for host in fleet.hosts:
        host.write("enough", "")
    assert tail.wait(60) == 0

    for rank in "01":
        *numbers, end = re.findall(rf"\| {rank}:(.*)", output.read_text())
        assert numbers == [str(n) for n in range(int(end.removeprefix("end:")))]


def test_progress_bars_and_binary_output_cannot_drive_the_terminal(make_fleet):
    fleet = make_fleet(1)
    script = r"""for n in $(seq 500); do printf '\r%s of 500' $n; done; echo
        printf 'dos\r\n\033[31mred\033[0m \033]0;title\007 \377\000 é\n'
        head -c 100000 /dev/zero | tr '\0' x; printf '\nno end'"""
    fleet.run("train", *fleet.use_program(script))
    lines = texts(fleet, "-n", "all")
    bar = [line for line in lines if "of 500" in line]
    assert len(bar) < 20 and bar[-1] == "500 of 500"
    dos, escaped, *long, last = lines[len(bar) :]
    assert (dos, escaped, last) == ("dos", r"red \x1b]0;title\x07 \xff\x00 é", "no end")
    assert "".join(long) == "x" * 100000


def test_much_output_arrives_whole_and_in_order(make_fleet):
    fleet = make_fleet(2)
    result = fleet.run("train", *fleet.use_program(f"seq -f {RANK}:%.0f 200000"))
    for rank in "01":
        assert re.findall(rf"\| {rank}:(.*)", result.out) == [str(n) for n in range(1, 200001)]
    assert texts(fleet, "--rank", 1, "-n", 2) == ["1:199999", "1:200000"]
    said = fleet.laptop.sh("clusterctl tail -n all 2>&1 | head -1", env=fleet.environment)
    assert said.endswith(":1\n")


def test_a_full_disk_loses_lines_but_not_the_job(make_fleet):
    fleet = make_fleet(1)
    script = "cat /dev/zero >.clusterctl/jobs/filler 2>&-; seq 100000; sleep 1; rm .clusterctl/jobs/filler; echo room"
    program = fleet.use_program(script)
    fleet[0].sh("mkdir -p .clusterctl/jobs")
    fleet[0].sudo(f"mount -t tmpfs -o size=1m,uid={UID} jobs {HOME}/.clusterctl/jobs")
    result = fleet.run("train", *program)
    assert re.search(r"\d+ lines of output did not fit on the disk\n.*\| room\n", result.out)


def test_following_a_file_ends_when_no_host_has_ever_answered(make_fleet):
    fleet = make_fleet(0)
    fleet.write_hostfile("node[01-03]\n")
    said = fleet.run("tail", "--file", "my.log", expect=1, timeout=30).err
    assert said.count("its lines are missing") == 3


def test_any_file_is_followed_through_creation_rotation_and_truncation(make_fleet):
    fleet = make_fleet(2)
    fleet[0].write("my.log", "old\nnewer\n")
    missing = fleet.run("tail", "--file", "~/my.log", "-n", 1, "--no-follow", expect=1)
    assert missing.out == "node01 | newer\n" and "node02: ~/my.log: No such file" in missing.err

    tail = fleet.start(
        "tail",
        "--file",
        "my.log",
        "-n",
        1,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert tail.stdout.readline() == "node01 | newer\n"
    assert "waiting for it" in tail.stderr.readline()
    for host, change, line in [
        (fleet[1], "echo created >my.log", "created"),
        (fleet[0], "printf 'in two ' >>my.log; sleep 0.5; echo parts >>my.log", "in two parts"),
        (fleet[0], "seq -s+ 12 >next; mv next my.log", "1+2+3+4+5+6+7+8+9+10+11+12"),
        (fleet[0], r"printf '9%%\r99%%\n' >my.log", "99%"),
    ]:
        host.sh(change)
        assert tail.stdout.readline() == f"{host.name} | {line}\n"


def test_lines_go_on_when_a_hosts_clock_is_set(make_fleet):
    fleet = make_fleet(2)
    clock = fleet[1].write("clock", "+0")
    variables = clock_from_file(clock).items()
    fleet[1].write(".bashrc", "".join(f"export {name}={value}\n" for name, value in variables))
    fleet.launch("while sleep 0.2; do echo $RANK $(cat ~/word); done", "--detach")
    with open(fleet.folder / "followed", "w") as output:
        fleet.start("tail", stdout=output)
    for offset in ("+0", "+1h", "-1h"):
        fleet[1].sh(f"echo {offset} >clock.new; mv clock.new clock")
        for host in fleet.hosts:
            host.write("word", offset)
        for rank in (0, 1):
            line = f"| {rank} {offset}"
            eventually(lambda line=line: line in (fleet.folder / "followed").read_text(), 30, line)


def test_the_last_lines_may_span_all_parts_of_a_log(make_fleet):
    fleet = make_fleet(1)
    fleet.launch("seq -f %060g 30000", "--max-log-size", 4)
    assert len(list(fleet[0].home.glob(".clusterctl/jobs/*/*/*/rank-0.log*"))) >= 3
    for count in (1, 14_256, 27_859, 30_000, 40_000):
        assert texts(fleet, "-n", count) == [f"{n:060}" for n in range(1, 30_001)][-count:]
