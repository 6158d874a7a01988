"""Tells clusterctl which collective this process is in, from PyTorch's Flight Recorder.

Every Python of a job loads this through PYTHONPATH. It does nothing until PyTorch is imported. It
must never make the program fail, unless a launcher has split the job into separate worlds. It has
to run on Python 3.6, so annotations are in quotes.
"""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

C10D = "torch.distributed.distributed_c10d"
BACK_ENDS = ("gloo", "nccl2", "nccl-lazy")
SAMPLES_A_REPORT = 5
# Naming a collective takes the whole record, and the GIL for a tenth of a second.
NAMING_DELAY = 5


class Reporter:
    def __init__(self, path: str) -> None:
        self.path = path
        self.pid = os.getpid()
        self.in_torch = _thread.allocate_lock()
        self.samples = self.waiting_samples = 0
        self.counts: list[tuple[int, int]] = []
        self.changed = time.monotonic()
        self.named: dict[str, object] | None = None

    def start(self) -> None:
        import atexit

        # A thread that is inside PyTorch when Python exits aborts the process.
        atexit.register(lambda: os.getpid() == self.pid and self.in_torch.acquire(timeout=5))
        _thread.start_new_thread(self.run, ())

    def run(self) -> None:
        while True:
            # Uneven, so that samples do not keep step with the training.
            time.sleep(0.05 + os.urandom(1)[0] / 2550)
            with self.in_torch:
                try:
                    self.sample(sys.modules[C10D])
                    continue
                except Exception:  # PyTorch is still being imported, or has no process group.
                    pass
            time.sleep(0.5)

    def dump(self, with_entries: bool) -> "list[Any]":
        """Each back end has a recorder of its own."""
        # Not imported here, since two threads that import can deadlock. PyTorch has done it.
        json, library = sys.modules["json"], sys.modules["torch._C._distributed_c10d"]
        dump = getattr(library, "_dump_fr_trace_json", None)
        if dump and "backend" in dump.__doc__.partition("\n")[0]:
            return [json.loads(dump(with_entries, False, backend=name)) for name in BACK_ENDS]
        texts = [dump(with_entries, False)] if dump else []
        # Before PyTorch 2.15, listing NCCL's entries queries CUDA, which could block the program.
        if hasattr(library, "_dump_nccl_trace_json") and not with_entries:
            texts.append(library._dump_nccl_trace_json(False, False))
        return [json.loads(text) for text in texts]

    def sample(self, c10d: "Any") -> None:
        report = {"rank": c10d.get_rank(), "ranks": c10d.get_world_size()}
        counts = [
            (int(group["last_enqueued_collective"]), int(group["last_completed_collective"]))
            for recorder in self.dump(with_entries=False)
            for group in (recorder.get("pg_status") or {}).values()
        ]
        if counts != self.counts:
            self.counts, self.changed, self.named = counts, time.monotonic(), None
        pending = [max(done, 0) + 1 for begun, done in counts if begun > done]
        self.samples += 1
        self.waiting_samples += bool(pending)
        if self.samples % SAMPLES_A_REPORT:
            return

        still_for = time.monotonic() - self.changed
        if pending and still_for > NAMING_DELAY and self.named is None:
            self.named = {}  # So that a failure is not repeated.
            self.named = self.name_pending(c10d, pending[0])
        if pending and still_for > 1:
            report["pending"] = self.named or {"number": pending[0]}
        report["completed"] = sum(max(done, 0) for _, done in counts)
        report["samples"], report["waiting_samples"] = self.samples, self.waiting_samples
        with open(self.path + ".new", "w") as file:
            file.write(sys.modules["json"].dumps(report))
        os.replace(self.path + ".new", self.path)

    def name_pending(self, c10d: "Any", number: int) -> "dict[str, object]":
        recorded = [
            one for dump in self.dump(with_entries=True) for one in dump.get("entries") or ()
        ]
        entries = [one for one in recorded if not one["retired"] and one["state"] != "completed"]
        # Gloo's counts mislead when its collectives complete out of order. NCCL's do not.
        if not entries:
            is_gloo = c10d.get_backend() == "gloo"
            return {} if is_gloo else {"name": "a collective", "number": number}
        first = min(entries, key=lambda entry: entry["time_created_ns"])
        groups = {name: group for group, name in c10d._world.pg_names.items()}
        members = c10d.get_process_group_ranks(groups.get(first["process_group"][0]))
        return {
            "name": first["profiling_name"].partition(":")[2],
            "number": first["p2p_seq_id" if first["is_p2p"] else "collective_seq_id"],
            "members": members if len(members) < c10d.get_world_size() else [],
        }


def leave_mark(ending: str) -> None:
    try:  # noqa: SIM105  (contextlib would slow down every start of Python.)
        open(os.environ["CLUSTERCTL_PROGRESS_FILE"] + ending, "w").close()
    except (KeyError, OSError):
        pass


def watch_default_group(c10d: "Any") -> None:
    """A short program could form its group and end between two samples."""
    update = c10d._update_default_pg

    def update_and_mark(group: "Any") -> None:
        update(group)
        if hasattr(group, "size") and group.size() > 1:
            leave_mark(".met")

    c10d._update_default_pg = update_and_mark
    leave_mark(".pytorch")


def refuse_separate_worlds() -> None:
    """Each rank may be a launcher, whose workers then count every rank as a node."""
    get = os.environ.get
    ranks = get("CLUSTERCTL_RANKS", "1")
    if get("TORCHELASTIC_RUN_ID") not in (None, get("CLUSTERCTL_JOB")):
        is_alone = get("GROUP_WORLD_SIZE") == "1"
    else:  # DeepSpeed's launcher sets only the first.
        is_alone = get("CROSS_SIZE") == "1" != get("GROUP_WORLD_SIZE", "1")
    if ranks != "1" and is_alone:
        sys.stderr.write(
            f"error: a launcher has formed a separate world in each of {ranks} ranks\n"
        )
        sys.stderr.flush()
        os._exit(2)


class ImportWatcher:
    """A finder that finds nothing, and only sees PyTorch being imported."""

    has_started = False
    is_watching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if self.has_started and not self.is_watching:
            self.is_watching = hasattr(sys.modules.get(C10D), "_update_default_pg")
            if self.is_watching:
                watch_default_group(sys.modules[C10D])
        prefix = os.environ.get("CLUSTERCTL_PROGRESS_FILE") if name == C10D else None
        if not prefix or self.has_started:
            return
        self.has_started = True
        refuse_separate_worlds()
        if os.environ.get("TORCH_FR_BUFFER_SIZE") == "0":
            return
        try:  # noqa: SIM105
            Reporter(f"{prefix}.{os.getpid()}.json").start()
        except RuntimeError:
            pass


def load_the_hidden_one() -> None:
    """The environment may have a module of this name too."""
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, ImportWatcher())
if os.environ.get("CLUSTERCTL_SITE_PACKAGES") in sys.path:
    __import__("site").addsitedir(os.environ["CLUSTERCTL_SITE_PACKAGES"])
load_the_hidden_one()
