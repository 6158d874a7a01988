// What the controller may ask an agent about container images.
#pragma once

#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct RegistryLogin {
  std::string registry;
  std::string user;
  std::string password;
};

struct PullImage {
  static constexpr std::string_view kind = "pull_image";
  using Reply = Done;
  std::string image;
  std::optional<RegistryLogin> login;  // For this pull only.
};

struct ImageDigest {
  static constexpr std::string_view kind = "image_digest";
  std::string digest;   // "sha256:...". Empty for an image that is from no registry.
  std::string problem;  // To asking the registry that it seems to be from.
};

// Brings the host's image up to date with its tag, unless it was built or loaded there.
struct ResolveImage {
  static constexpr std::string_view kind = "resolve_image";
  using Reply = ImageDigest;
  PullImage pull;
};

struct ImagePlace {
  static constexpr std::string_view kind = "image_place";
  std::string id;      // Empty when the host lacks the image.
  std::string folder;  // Where an archive of it may be pushed.
};

struct LocateImage {
  static constexpr std::string_view kind = "locate_image";
  using Reply = ImagePlace;
  std::string image;
};

struct LoadImage {
  static constexpr std::string_view kind = "load_image";
  using Reply = Done;
  std::string archive;
  std::string id;  // Gets the name, since each engine would complete a short one in its own way.
  std::string image;
};

struct RemoveImageArchive {
  static constexpr std::string_view kind = "remove_image_archive";
  using Reply = Done;
  std::string archive;
};

}  // namespace clusterctl
