#include "agent/container/images.hpp"

#include <unistd.h>

#include "agent/store/layout.hpp"
#include "common/os/files.hpp"
#include "common/tools/logins.hpp"

namespace clusterctl {

namespace {

// All that it asks for is on the host already.
constexpr Duration registry_limit = 30s;

Task<> pull(const Engine& engine, std::string image, Duration limit) {
  const Strings arguments = {"pull", "--quiet", std::move(image)};
  co_await run_tool(engine.tool, arguments, limit);
}

std::string loaded_mark(const std::string& id) {
  return make_store_folder("loaded-images") + "/" + id;
}

// Some image stores give digests to what was built or loaded too, so the registry is asked.
Task<ImageDigest> find_in_registry(const Engine& engine, std::string image) {
  ImageDigest found;
  const Strings digests = co_await image_digests(engine, image);
  for (const auto& digest : digests) {
    try {
      co_await pull(engine, repository_of(image) + "@" + digest, registry_limit);
      co_return ImageDigest{digest};
    } catch (const Error& error) {
      found.problem = error.what();
    }
  }
  co_return found;
}

}  // namespace

Task<> pull_image(PullImage request) {
  Engine engine = co_await find_engine();
  TemporaryLogins logins;
  if (request.login) co_await logins.add(engine, *request.login);
  co_await pull(engine, request.image, transfer_limit);
}

Task<ImageDigest> resolve_image(PullImage request) {
  Engine engine = co_await find_engine();
  const std::string old_id = co_await image_id(engine, request.image);
  if (!old_id.empty() &&
      (registry_of(request.image) == "localhost" || is_file(loaded_mark(old_id)))) {
    co_return ImageDigest();
  }
  TemporaryLogins logins;
  ImageDigest old;
  try {
    if (request.login) co_await logins.add(engine, *request.login);
  } catch (const Error& error) {
    if (old_id.empty()) throw;
    co_return ImageDigest{.problem = error.what()};
  }
  if (!old_id.empty()) {
    old = co_await find_in_registry(engine, request.image);
    if (old.digest.empty()) co_return old;
  }
  co_await pull(engine, request.image, transfer_limit);
  const std::string id = co_await image_id(engine, request.image);
  if (id == old_id) co_return old;
  co_return co_await find_in_registry(engine, request.image);
}

Task<ImagePlace> locate_image(std::string image) {
  const Engine engine = co_await find_engine();
  std::string id = co_await image_id(engine, std::move(image));
  co_return ImagePlace{std::move(id), make_store_folder("images")};
}

Task<> load_image(LoadImage request) {
  const Engine engine = co_await find_engine();
  const Strings load = {"load", "--quiet", "--input", request.archive};
  const std::string said = co_await run_tool(engine.tool, load, transfer_limit);
  // By the name that the engine gave it, since ids differ between Docker's two image stores.
  const Strings loaded = words(last_line(said));
  const Strings tag = {"tag", loaded.empty() ? request.id : loaded.back(), request.image};
  co_await run_tool(engine.tool, tag, engine_limit);
  const std::string id = co_await image_id(engine, request.image);
  replace_file(loaded_mark(id), "");
}

void remove_image_archive(const std::string& archive) {
  ::unlink(archive.c_str());
}

}  // namespace clusterctl
