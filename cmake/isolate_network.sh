#!/usr/bin/env bash
# Keeps a runtime's network libraries out of the way of the host's NCCL plugin.
#
# Open MPI loads Libfabric, UCX and libibverbs at start. A plugin such as aws-ofi-nccl needs the
# host's own builds of them, but the loader would hand it ours: first because the file's name is
# taken, and then because our symbols come first. So both get a prefix.
# usage: isolate_network.sh RUNTIME ENVIRONMENT
set -euo pipefail
lib=$1/lib environment=$2
patchelf=$environment/bin/patchelf
binutils=$environment/bin/$(uname -m)-conda-linux-gnu
shopt -s nullglob extglob

# The runtime's files are hard links into the environment, which must stay as it is.
unshare_file() {
  cp "$1" "$1.copy"
  chmod u+w "$1.copy"
  mv "$1.copy" "$1"
}

# Replaces the C string $2 in file $1 with $3, which must be no longer.
replace_string() {
  local offset
  offset=$(grep --text --only-matching --byte-offset --fixed-strings --max-count=1 "$2" "$1")
  printf '%s\0' "$3" | dd of="$1" bs=1 seek="${offset%%:*}" conv=notrunc status=none
}

# A host without rdma-core gets these under their real names; see relocated.sh.
mkdir "$lib/verbs"
providers=()
for driver in mlx5 efa bnxt_re irdma rxe siw; do
  providers+=("$environment/lib/libibverbs/lib$driver"-rdmav*.so)
done
for file in "$environment"/lib/lib@(ibverbs|mlx5|efa|nl-3|nl-route-3).so.+([0-9]) "${providers[@]}"; do
  # The provider and the library of one card are one file, which must be loaded once.
  twin=$("$patchelf" --print-soname "$file")
  if [[ -f $lib/verbs/$twin ]]; then
    ln -s "$twin" "$lib/verbs/${file##*/}"
  else
    install -m 755 "$file" "$lib/verbs"
    # shellcheck disable=SC2016  # The loader expands it.
    "$patchelf" --force-rpath --set-rpath '$ORIGIN' "$lib/verbs/${file##*/}"
  fi
done
# It would look for drivers where it was built, a path that anyone on a host might own. It warns
# unless it can list its configuration folder, so it gets one that never holds a file.
replace_string "$lib/verbs/libibverbs.so.1" "$environment/etc/libibverbs.d" /proc/self/task
suffix=${providers[0]##*-}
replace_string "$lib/verbs/libibverbs.so.1" "$environment/lib/libibverbs/lib%s-$suffix" "lib%s-$suffix"

symbols=$1/symbols
renames=()
for file in "$lib"/lib@(fabric|ibverbs|efa|rdmacm|nl-3|nl-route-3|hwloc|xml2|ucc|ucm|ucp|ucs|uct).so*; do
  if [[ -L $file ]]; then
    rm "$file"
    continue
  fi
  name=$("$patchelf" --print-soname "$file")
  private=libclusterctl-${name#lib}
  mv "$file" "$lib/$private"
  unshare_file "$lib/$private"
  "$patchelf" --set-soname "$private" "$lib/$private"
  renames+=(--replace-needed "$name" "$private")
  "$binutils-nm" --dynamic --defined-only "$lib/$private" |
    awk '$2 ~ /^[TDBRi]$/ && $3 !~ /^(_init|_fini|_end|_edata|__bss_start)$/ {
      sub(/@.*/, "", $3); print $3, "clusterctl_" $3 }'
done >"$symbols"
sort -u -o "$symbols" "$symbols"

for file in "$lib"/*.so* "$lib"/pmix/*.so "$1"/libexec/*; do
  [[ -L $file ]] && continue
  # It is one of them, or needs one.
  names=$("$binutils-readelf" --dynamic "$file")
  grep -qFf <(printf '[%s]\n' "${renames[@]}") <<<"$names" || continue
  unshare_file "$file"
  "$patchelf" --rename-dynamic-symbols "$symbols" "$file"
  "$patchelf" "${renames[@]}" "$file"
done
rm "$symbols"
