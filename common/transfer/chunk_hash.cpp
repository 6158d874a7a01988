#include "common/transfer/chunk_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace clusterctl {

std::string chunk_hash(std::string_view bytes) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  return {std::begin(hash.digest), std::end(hash.digest)};
}

struct ContentHasher::State {
  XXH3_state_t xxh;
};

ContentHasher::ContentHasher() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->xxh);
}

ContentHasher::~ContentHasher() = default;

void ContentHasher::add(std::string_view bytes) {
  XXH3_128bits_update(&state_->xxh, bytes.data(), bytes.size());
}

ContentHash ContentHasher::result() const {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state_->xxh));
  return std::bit_cast<ContentHash>(hash);
}

}  // namespace clusterctl
