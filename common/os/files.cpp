#include "common/os/files.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/os/fd.hpp"

namespace clusterctl {
namespace fs = std::filesystem;

std::optional<std::string> read_file(const std::string& path, size_t most_bytes) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  while (content.size() < most_bytes) {
    char buffer[16384];
    const ssize_t got =
        ::read(file.get(), buffer, std::min(sizeof buffer, most_bytes - content.size()));
    if (got == 0) break;
    if (got > 0) {
      content.append(buffer, got);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return content;
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string draft = path + ".new";
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), content) || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const int failure = errno;
    ::unlink(draft.c_str());
    errno = failure;
    throw_errno("cannot write " + path, "free some space there, or mend its permissions");
  }
}

bool make_private_folders(const std::string& path) {
  if (path.empty() || is_folder(path)) return true;
  return make_private_folders(parent_folder(path)) &&
         (::mkdir(path.c_str(), 0700) == 0 || is_folder(path));
}

Strings list_folder(const std::string& path) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Strings glob_paths(const std::string& pattern) {
  glob_t found{};
  Strings paths;
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  ::globfree(&found);
  return paths;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_executable(const std::string& path) {
  return is_file(path) && ::access(path.c_str(), X_OK) == 0;
}

std::string parent_folder(const std::string& path) {
  return fs::path(path).parent_path();
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real.string();
}

std::string expand_home(const std::string& path, const std::string& home) {
  return path == "~" || path.starts_with("~/") ? home + path.substr(1) : path;
}

std::string find_program(std::string_view name, std::string_view search_path) {
  for (const auto& folder : split(search_path, ':')) {
    std::string path = compose("{}/{}", folder, name);
    if (folder.starts_with('/') && is_executable(path)) return path;
  }
  return {};
}

TemporaryFolder::TemporaryFolder(const Strings& parents) {
  for (const auto& parent : parents) {
    path_ = parent + "/clusterctl-XXXXXX";
    if (::mkdtemp(path_.data()) != nullptr) return;
  }
  throw_errno("cannot make a folder in " + join(parents, " or "),
              "free some space there, or mend its permissions");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace clusterctl
