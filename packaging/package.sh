#!/usr/bin/env bash
# Makes the wheel, the archives and the conda package in dist/ from what `./dev package` has built.
# The archives unpack into one folder, which is then a whole installation.
# usage: package.sh [--wheel FOLDER]
set -euo pipefail
version=$(build/bin/clusterctl --version | cut -d' ' -f2)
name=clusterctl-$version
stage=$PWD/build/stage
tree=$stage/$name
rm -rf "$stage"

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

# Installers put data/ in the environment's prefix, so the programs find their parts as in an archive.
make_wheel() {
  local wheel=$stage/wheel
  mkdir -p "$wheel/$name.data" "$wheel/$name.dist-info" "$1"
  cp -al "$tree" "$wheel/$name.data/data"
  mv "$wheel/$name.data/data/bin" "$wheel/$name.data/scripts"
  printf '%s\n' "Metadata-Version: 2.1" "Name: clusterctl" "Version: $version" "License: MIT" \
    "Summary: $(sed -n 's/^ *summary: //p' packaging/recipe.yaml)" \
    "Description-Content-Type: text/markdown" "" | cat - README.md >"$wheel/$name.dist-info/METADATA"
  printf '%s\n' "Wheel-Version: 1.0" "Generator: clusterctl" "Root-Is-Purelib: false" \
    "Tag: py3-none-manylinux_2_28_$(uname -m)" >"$wheel/$name.dist-info/WHEEL"
  chmod -R go+rX,go-w "$wheel"
  python -m wheel pack "$wheel" --dest-dir "$1" >&2
}

cmake --install build --component controller --strip --prefix "$tree" >/dev/null
if [[ -x build-aarch64/bin/clusterctl-agent ]]; then
  cp build-aarch64/bin/clusterctl-agent "$tree/bin/clusterctl-agent-aarch64"
fi
add_licences .conda/cpu "$tree/share/doc/clusterctl/licences" \
  'cli11|fmt|ftxui|inja|libboost-headers|libgcc|libssh2|libstdcxx|libzlib|nlohmann_json|openssl|spdlog|xxhash|yaml-cpp'
add_licences .conda/tools "$tree/share/doc/clusterctl/licences" 'micromamba|uv|zstd'
if [[ ${1:-} == --wheel ]]; then
  make_wheel "$2"
  rm -rf "$stage"
  exit
fi
rm -rf dist
make_wheel dist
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
