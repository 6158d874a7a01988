#!/usr/bin/env bash
# Builds the controller and the agent of an earlier commit, unless they are in the cache, and prints
# their folder. The tests of an upgrade start jobs with them.
# usage: build_release.sh COMMIT ENVIRONMENT
set -euo pipefail
commit=$1 prefix=$2
folder=${XDG_CACHE_HOME:-$HOME/.cache}/clusterctl/releases/$commit

if [[ ! -d $folder ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  git archive "$commit" | tar -x -C "$work"
  # Without optimisation, it builds in half the time.
  cmake -S "$work" -B "$work/build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_COMPILER="$prefix/bin/$(uname -m)-conda-linux-gnu-g++" -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_EXE_LINKER_FLAGS=-s -DCLUSTERCTL_TRAINER=OFF -DCLUSTERCTL_TESTS=OFF >&2
  cmake --build "$work/build" --parallel "$(nproc)" --target clusterctl clusterctl-agent >&2
  # The environment's libraries are found through a variable, since the cache outlives a clone.
  patchelf --remove-rpath "$work/build/bin/clusterctl"
  mkdir -p "${folder%/*}"
  cp -R "$work/build/bin" "$folder.part"
  mv -T "$folder.part" "$folder"
fi
echo "$folder"
