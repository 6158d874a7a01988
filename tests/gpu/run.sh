#!/usr/bin/env bash
# Builds the trainer against the installed PyTorch, checks its NCCL path and times it beside
# PyTorch. Needs no conda, network or MPI. `--device cpu` rehearses it on a machine with no GPU.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export AWS_EC2_METADATA_DISABLED=true
python=${PYTHON:-python3}
folder=build-gpu-test
limit_seconds=600

die() {
  printf 'gpu-test: %s\n' "$@" >&2
  exit 1
}

# Runs a command in what is left of the time limit.
in_time() {
  local left=$((limit_seconds - SECONDS)) status=0
  timeout --kill-after 10 "$((left > 0 ? left : 1))" "$@" &
  # timeout leaves the terminal's process group, where Ctrl-C would not reach it.
  trap 'kill $!; exit 130' INT TERM
  wait $! || status=$?
  trap - INT TERM
  ((status != 124)) || die "not finished after $limit_seconds s"
  return "$status"
}

case "$*" in
  '' | '--device cuda') device=cuda ;;
  '--device cpu') device=cpu ;;
  *)
    echo 'usage: [PYTHON=python3] ./dev gpu-test [--device cuda|cpu]' >&2
    exit 2
    ;;
esac

found=$(in_time "$python" -c '
import os, sys, torch, torchvision
print(torch.__version__, "ON" if torch.version.cuda else "OFF", torch.cuda.device_count())
print(os.path.dirname(torch.__file__) + ";" + sys.prefix)') ||
  die "$python cannot import torch and torchvision" \
    "fix: pip install both, or set PYTHON to an interpreter that has them"
{
  read -r version has_cuda gpus
  read -r prefixes
} <<<"$found"

[[ $version =~ ^2\.1[0-3]\. ]] ||
  die "PyTorch $version is installed, and the trainer needs 2.10 to 2.13"
[[ $device == cpu ]] || ((gpus > 0)) ||
  die "no GPU: PyTorch $version sees none, so nothing was checked" \
    "fix: run this where nvidia-smi lists a GPU, with a PyTorch built for CUDA;" \
    "     without one, --device cpu rehearses the build and the checks"
command -v cmake >/dev/null || die "cmake is not on PATH" "fix: pip install cmake"

# NCCL allows one rank a GPU, and a second rank needs MPI.
ranks=1 has_mpi=OFF
if [[ $device == cpu || $gpus -ge 2 ]] && command -v mpicxx >/dev/null &&
  [[ $(mpirun --version 2>/dev/null) == *'Open MPI'* ]]; then
  ranks=2 has_mpi=ON
fi

has_files=OFF
if printf '#include <%s>\n' cstdio jpeglib.h png.h zlib.h nlohmann/json.hpp |
  "${CXX:-c++}" -E -I"${prefixes#*;}/include" -x c++ - &>/dev/null; then
  has_files=ON
fi

echo "gpu-test: building against PyTorch $version (CUDA $has_cuda, MPI $has_mpi, files $has_files)"
if command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
# --fresh, because another PyTorch may have been found last time.
in_time cmake --fresh -S . -B "$folder" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefixes" \
  -DCLUSTERCTL_CUDA="$has_cuda" -DCLUSTERCTL_MPI="$has_mpi" -DCLUSTERCTL_FILES="$has_files" \
  -DCLUSTERCTL_CONTROLLER=OFF -DCLUSTERCTL_AGENT=OFF -DCLUSTERCTL_TESTS=OFF
in_time cmake --build "$folder" --parallel "$(nproc)"

export CLUSTERCTL_BIN=$PWD/$folder/bin
in_time "$python" -m tests.gpu.checks --device "$device" --ranks "$ranks"
echo "gpu-test: finished in $SECONDS s"
