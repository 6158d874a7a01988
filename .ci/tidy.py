"""Runs clang-tidy, skipping each folder that has passed with the same content and headers.

The controller's folders are compiled for macOS, so what only Linux has is an error in them.
"""

import functools
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "clusterctl/clang-tidy"

ZIG = ROOT / ".conda/macos/lib/zig"
FOR_MACOS = [
    "--target=arm64-apple-macos14",
    *(ROOT / "cmake/macos_flags.txt").read_text().replace("ZIG", str(ZIG)).split(),
]


def is_portable(inputs: list[Path]) -> bool:
    sources = [path.relative_to(ROOT) for path in inputs if path.suffix == ".cpp"]
    return all(
        path.parts[0] in ("common", "clusterctl", "build") and "linux" not in path.parts
        for path in sources
    )


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """Our files that went into each object, as the compiler told Ninja."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for block in listing.strip().split("\n\n"):
        lines = [line.strip() for line in block.splitlines()[1:] if ".conda/" not in line]
        paths = [Path(os.path.normpath(build / line)) for line in lines]
        if paths:
            inputs[paths[0]] = sorted(path for path in paths if path.is_relative_to(ROOT))
    return inputs


def passes(source: Path, build: Path, command: str, inputs: list[Path]) -> bool:
    # The environment files pin the tool and every outside header.
    settings = [
        ROOT / ".clang-tidy",
        ROOT / ".ci/macos.yml",
        *sorted(ROOT.glob("environment*.yml")),
    ]
    # The compiler has judged warnings already, and clang's differ from its.
    flags = ["-w", *(FOR_MACOS if is_portable(inputs) else [])]
    parts = [" ".join([command, *flags]).replace(str(ROOT), ""), *map(digest_of, settings + inputs)]
    stamp = CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()
    if stamp.exists():
        return True
    extra = [f"--extra-arg={flag}" for flag in flags]
    tidy = ["clang-tidy", "--quiet", *extra, f"-p={build}", str(source)]
    run = subprocess.run(tidy, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def run_tidy(sources: list[Path], builds: list[Path]) -> bool:
    """Checks each source with the flags of the first build that compiles it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    left = {ROOT / source for source in sources}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = []
        for build in builds:
            if not (build / "compile_commands.json").exists():
                continue
            inputs = inputs_by_source(build)
            for entry in json.loads((build / "compile_commands.json").read_text()):
                source = Path(entry["file"])
                # It is a unity file, which includes the sources of one folder.
                if not left.isdisjoint(inputs.get(source, [])):
                    left.difference_update(inputs[source])
                    runs.append(
                        pool.submit(passes, source, build, entry["command"], inputs[source])
                    )
        results = [run.result() for run in runs]
    only_macos = sorted(source for source in left if source.parent.name == "macos")
    tidy = ["clang-tidy", "--quiet", *map(str, only_macos), "--", "-std=c++20", f"-I{ROOT}"]
    results.append(subprocess.run([*tidy, "-w", *FOR_MACOS]).returncode == 0)
    for source in sorted(left.difference(only_macos)):
        print(f"clang-tidy: skipped {source.relative_to(ROOT)}, which no build here compiles")
    return bool(results) and all(results)
