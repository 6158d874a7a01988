#include "agent/store/log_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace clusterctl {
namespace {

constexpr size_t max_parts = 4;

Fd open_to_append(const std::string& path) {
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
}

}  // namespace

std::vector<LogPart> parts_of_log(const std::string& path, const Strings& names) {
  const std::string prefix = split(path, '/').back() + ".";
  std::vector<LogPart> parts = {{0, path}};
  for (const auto& name : names) {
    if (!name.starts_with(prefix)) continue;
    if (const auto offset = parse_integer(name.substr(prefix.size()))) {
      parts.push_back({*offset, format_text("{}.{}", path, *offset)});
    }
  }
  std::ranges::sort(parts, {}, &LogPart::offset);
  return parts;
}

LogFile::LogFile(std::string path, int64_t cap_bytes)
    : part_bytes_(cap_bytes / int64_t{max_parts}), file_(open_to_append(path)) {
  if (!file_)
    throw_errno("cannot write " + path, "free some space there, or correct its permissions");
  parts_.push_back({{0, std::move(path)}});
}

bool LogFile::append(std::string_view lines) {
  const int64_t used = parts_.back().bytes;
  const bool has_room = used == 0 || used + std::ssize(lines) <= part_bytes_ || begin_part();
  if (has_room && write(lines)) return true;
  // On a full disk the newest lines matter most, so they take the place of older ones.
  if (parts_.size() == 2 && parts_.back().bytes > std::ssize(lines)) begin_part();
  if (parts_.size() > 2) {
    drop_oldest_part();
    if (write(lines)) return true;
  }
  dropped_bytes_ += std::ssize(lines);
  return false;
}

bool LogFile::begin_part() {
  const int64_t offset = parts_.back().place.offset + parts_.back().bytes;
  LogPart next{offset, format_text("{}.{}", parts_.front().place.path, offset)};
  Fd file = open_to_append(next.path);
  if (!file) return false;
  file_ = std::move(file);
  parts_.push_back({std::move(next)});
  if (parts_.size() > max_parts) drop_oldest_part();
  return true;
}

void LogFile::drop_oldest_part() {
  ::unlink(parts_[1].place.path.c_str());
  dropped_bytes_ += parts_[1].bytes;
  parts_.erase(parts_.begin() + 1);
}

bool LogFile::write(std::string_view lines) {
  if (write_all(file_.get(), lines)) {
    parts_.back().bytes += std::ssize(lines);
    return true;
  }
  // Take a partial write back, so that the file holds only whole lines.
  std::ignore = ::ftruncate(file_.get(), parts_.back().bytes);
  return false;
}

}  // namespace clusterctl
