#!/bin/sh
# Stands in a runtime's bin/ for mpirun and prted, which would look where they were built for their
# parts. The ranks inherit these variables.
root=$(cd "${0%/*}/.." && pwd) || exit
export OPAL_PREFIX="$root" PRTE_PREFIX="$root" PMIX_PREFIX="$root"
export OMPI_PRTERUN="$root/libexec/prterun"
# NCCL opens these by name. The host's own libibverbs knows its cards best, so ours only fills a gap.
for driver in /etc/libibverbs.d/*.driver; do
  [ -e "$driver" ] && break
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$root/lib/verbs"
  export RDMAV_DRIVERS="${RDMAV_DRIVERS:-mlx5:efa:bnxt_re:irdma:rxe:siw}"
done
if [ -d "$root/lib/cudart" ]; then
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$root/lib/cudart"
fi
exec "$root/libexec/${0##*/}" "$@"
