#!/usr/bin/env bash
# Makes the archives and the conda package in dist/ from what `./dev package` has built. The archives
# unpack into one folder, which is then a whole installation.
set -euo pipefail
version=$(build/bin/clusterctl --version | cut -d' ' -f2)
name=clusterctl-$version
stage=$PWD/build/stage
tree=$stage/$name
rm -rf dist "$stage"
mkdir -p dist

pack() {
  tar -C "$stage" --owner=0 --group=0 --mode=go+rX,go-w --sort=name --hard-dereference \
    --use-compress-program "$1" -cf "dist/$2" "$name"
}

# Copies to $2 the licence of each package of environment $1 whose name matches $3.
add_licences() {
  local record package source
  mkdir -p "$2"
  for record in "$1"/conda-meta/*.json; do
    package=$(basename "$record" .json)
    [[ ${package%-*-*} =~ ^($3)$ ]] || continue
    source=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
    if [[ -d $source/info/licenses ]]; then
      cp -R "$source/info/licenses" "$2/$package"
    else
      grep -m1 '"license"' "$record" >"$2/$package" || true
    fi
  done
}

cmake --install build --component controller --strip --prefix "$tree" >/dev/null
if [[ -x build-aarch64/bin/clusterctl-agent ]]; then
  cp build-aarch64/bin/clusterctl-agent "$tree/bin/clusterctl-agent-aarch64"
fi
add_licences .conda/cpu "$tree/share/doc/clusterctl/licences" \
  'cli11|fmt|ftxui|inja|libboost-headers|libgcc|libssh2|libstdcxx|libzlib|nlohmann_json|openssl|spdlog|xxhash|yaml-cpp'
pack "gzip -9" "$name-linux-$(uname -m).tar.gz"
CLUSTERCTL_VERSION=$version CLUSTERCTL_TREE=$tree rattler-build build --quiet \
  --recipe packaging/recipe.yaml --output-dir "$stage/conda" --test skip --no-include-recipe
# rattler-build leaves it readable by its owner alone.
install -m 644 "$stage"/conda/linux-*/*.conda dist

for runtime in build/runtime/*/runtime.json; do
  kind=$(basename "${runtime%/*}")
  rm -rf "$tree"
  mkdir -p "$tree/lib/clusterctl/runtime"
  cp -al "${runtime%/*}" "$tree/lib/clusterctl/runtime"
  add_licences ".conda/$kind" "$tree/share/doc/clusterctl/licences-$kind" '.*'
  pack "zstd -q -T0 -3" "$name-runtime-$kind-$(uname -m).tar.zst"
done
rm -rf "$stage"
(cd dist && sha256sum -- * >../build/SHA256SUMS && mv ../build/SHA256SUMS . && du -h -- *)
