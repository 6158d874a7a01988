#include "agent/exec/steps/file_edit.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/diff.hpp"

namespace clusterctl {
namespace {

constexpr int64_t largest_bytes = int64_t{64} << 20;

struct Version {
  std::string content;
  int mode = 0;
  Owner owner;
};

void require(bool succeeded, const std::string& action) {
  if (succeeded) return;
  const bool is_denied = errno == EACCES || errno == EPERM;
  throw_errno(action, is_denied ? "give the step sudo: true" : "");
}

std::optional<Version> read_version(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 && errno == ENOENT) return std::nullopt;
  require(info.st_mode != 0, "cannot read " + path);
  if (!S_ISREG(info.st_mode) || info.st_size > largest_bytes) {
    throw Error(format_text("{} is not a file of at most {}", path, size_text(largest_bytes)),
                "check the path");
  }
  auto content = read_file(path, largest_bytes);
  require(content.has_value(), "cannot read " + path);
  return Version{
      std::move(*content), static_cast<int>(info.st_mode & 07777U), {info.st_uid, info.st_gid}};
}

StepResult describe(const std::string& path, const std::optional<Version>& old,
                    const Version& young) {
  Strings changes;
  if (!old || old->content != young.content) changes.emplace_back(old ? "edit" : "create");
  if (old && old->mode != young.mode) {
    changes.push_back(format_text("chmod {:04o} (from {:04o})", young.mode, old->mode));
  }
  if (old && old->owner != young.owner) changes.push_back("chown " + user_name(young.owner.user));
  if (changes.empty()) return {};
  return {true, join(changes, ", ") + " " + path,
          diff_lines(old ? old->content : "", young.content)};
}

// Access lists and SELinux's label.
void copy_attributes(const std::string& from, const Fd& to) {
  std::string names(4096, '\0');
  names.resize(std::max<ssize_t>(0, ::listxattr(from.c_str(), names.data(), names.size())));
  for (const auto& name : split(names, '\0')) {
    char value[4096];
    const ssize_t size = ::getxattr(from.c_str(), name.c_str(), value, sizeof value);
    if (size >= 0) ::fsetxattr(to.get(), name.c_str(), value, size, 0);
  }
}

bool set_owner_and_mode(const Fd& file, const Version& version) {
  struct stat info{};
  return ::fstat(file.get(), &info) == 0 &&
         (Owner{info.st_uid, info.st_gid} == version.owner ||
          ::fchown(file.get(), version.owner.user, version.owner.group) == 0) &&
         (std::cmp_equal(info.st_mode & 07777U, version.mode) ||
          ::fchmod(file.get(), version.mode) == 0);
}

// False if another host has just created it. Throws SystemError.
bool replace_version(const std::string& path, const Version& version, bool exists) {
  std::error_code error;
  std::filesystem::create_directories(parent_folder(path), error);
  if (error) throw SystemError(error.value(), "cannot write " + path, "");
  AtomicFile file(path, AtomicFile::for_owner);
  copy_attributes(path, file.draft());
  file.append(version.content);
  require(set_owner_and_mode(file.draft(), version) && ::fsync(file.draft().get()) == 0,
          "cannot write " + path);
  if (!exists && ::link(file.draft_path().c_str(), path.c_str()) == 0) return true;
  if (!exists && is_file(path)) return false;
  file.commit_unsynced(path);
  return true;
}

bool write_version(const std::string& path, const Version& version, bool exists) {
  try {
    return replace_version(path, version, exists);
  } catch (const SystemError& error) {
    errno = error.code();
    // A mount point, as /etc/hosts is in a container, or a file that is not ours to replace.
    require(exists && (errno == EBUSY || errno == EACCES || errno == EPERM),
            "cannot write " + path);
  }
  const Fd same(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  require(same && write_all(same.get(), version.content) &&
              ::ftruncate(same.get(), std::ssize(version.content)) == 0,
          "cannot write " + path);
  require(set_owner_and_mode(same, version), "cannot change the mode or owner of " + path);
  return true;
}

// False if someone else has it, or has replaced the file meanwhile.
bool try_lock(const Fd& file, const std::string& path) {
  struct stat info{};
  if (!file) return true;
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  return ::fstat(file.get(), &info) == 0 && info.st_ino == examine_file(path).inode;
}

Strings lines_of(std::string_view content) {
  Strings lines = split(content, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string without_return(const std::string& line) {
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

}  // namespace

Task<StepResult> edit_file(const Step& step, FileEdit edit) {
  const std::string path = real_path(edit.path);
  for (Fd lock; step.time_left() > 0s;) {
    const std::optional<Version> old = read_version(path);
    auto content = edit.change(old ? std::optional(old->content) : std::nullopt);
    if (!content) co_return StepResult{};
    const Version young{std::move(*content),
                        edit.mode.value_or(old ? old->mode : edit.new_file_mode),
                        edit.owner.value_or(old ? old->owner : Owner{::geteuid(), ::getegid()})};
    const StepResult result = describe(edit.path, old, young);
    if (!result.changed || step.is_dry_run()) co_return result;
    if (!lock) {
      // What was read before the lock was taken does not count.
      lock = Fd(::open(path.c_str(), O_RDWR | O_CLOEXEC));
      if (!try_lock(lock, path)) {
        lock = Fd();
        co_await sleep_for(20ms);
        continue;
      }
      if (lock) continue;
    }
    if (write_version(path, young, old.has_value())) co_return result;
  }
  throw Timeout();
}

std::string with_line(std::string_view content, const std::string& line,
                      const std::function<bool(const std::string&)>& matches) {
  Strings lines = lines_of(content);
  const auto is_it = [&](const std::string& one) { return without_return(one) == line; };
  const auto match = std::find_if(lines.rbegin(), lines.rend(), [&](const std::string& one) {
    return is_it(one) || matches(without_return(one));
  });
  if (match != lines.rend() && is_it(*match)) return std::string(content);
  const std::string ending = !lines.empty() && lines.front().ends_with('\r') ? "\r" : "";
  (match != lines.rend() ? *match : lines.emplace_back()) = line + ending;
  return join(lines, "\n") + "\n";
}

std::string without_lines(std::string_view content,
                          const std::function<bool(const std::string&)>& matches) {
  Strings lines = lines_of(content);
  const auto removed =
      std::erase_if(lines, [&](const std::string& one) { return matches(without_return(one)); });
  if (removed == 0) return std::string(content);
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

}  // namespace clusterctl
