#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace clusterctl {

inline constexpr size_t hash_bytes = 16;

// XXH3 with 128 bits, which keeps up with a disk where SHA-256 took a third of a push's work. It
// shows damage, but not a forgery by a host that passes the files on.
std::string chunk_hash(std::string_view bytes);

using ContentHash = std::array<char, hash_bytes>;

// The same hash of a whole file, piece by piece.
class ContentHasher {
public:
  ContentHasher();
  ~ContentHasher();

  void add(std::string_view bytes);
  ContentHash result() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clusterctl
