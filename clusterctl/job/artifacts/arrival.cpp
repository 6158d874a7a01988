#include "clusterctl/job/artifacts/arrival.hpp"

#include <unistd.h>

#include <charconv>
#include <climits>
#include <filesystem>

#include "common/safetensors/checksum.hpp"
#include "common/safetensors/header.hpp"
#include "common/text/timestamp.hpp"
#include "common/wire/log_line.hpp"

namespace clusterctl {

// Gives each line its time in UTC, in place of the count of microseconds.
class Arrival::LogTranslator {
public:
  std::string feed(std::string_view bytes) {
    Strings lines = split(unfinished_.append(bytes), '\n');
    unfinished_ = lines.back().substr(0, 2 * max_log_text);
    lines.pop_back();
    std::string text;
    for (const auto& raw : lines) {
      const LogLine line = decode_log_line(raw);
      text += format_text("{}.{:03}Z {}\n", utc_time(line.time_us, "%FT%T"),
                          line.time_us / 1000 % 1000, line.text);
    }
    return text;
  }

private:
  std::string unfinished_;
};

namespace {

constexpr size_t largest_weights_bytes = size_t{4} << 30U;

// Throws Error unless the checksum holds.
std::optional<double> verify_weights(std::string_view content) {
  if (!checksum_holds(content)) throw Error("its checksum is wrong");
  TensorMetadata metadata = parse_safetensors(content).metadata;
  if (metadata["validated_step"] != metadata["step"]) return std::nullopt;
  const std::string& text = metadata["top1"];
  double top1 = 0;
  std::from_chars(text.data(), text.data() + text.size(), top1);
  return top1;
}

FetchedFile describe_file(const Result& result, const ResultCopy& copy, const std::string& path) {
  FetchedFile file{.name = result.name, .bytes = examine_file(path).bytes};
  if (result.kind != ResultKind::weights) return file;
  file.step = copy.step;
  try {
    file.top1 = verify_weights(read_file(path, largest_weights_bytes).value_or(""));
  } catch (const Error& error) {
    throw BadCopy(error.what());
  }
  return file;
}

}  // namespace

Arrival::Arrival(const Result& result, Receipt& receipt)
    : result_(result), receipt_(receipt), draft_(receipt.make_draft()) {
  if (result.kind == ResultKind::log) translator_ = std::make_unique<LogTranslator>();
}

Arrival::~Arrival() = default;

void Arrival::add(std::string_view bytes) {
  translator_ ? draft_->append(translator_->feed(bytes)) : draft_->append(bytes);
}

bool Arrival::equals_file_at(const std::string& path, bool is_link) const {
  if (!is_link) return hash_of_file(path) == hash_of_file(draft_->draft_path());
  std::error_code not_a_link;
  return std::filesystem::read_symlink(path, not_a_link) ==
         read_file(draft_->draft_path(), PATH_MAX);
}

FetchedFile Arrival::finish(const ResultCopy& copy, int64_t stamp, const ContentHash& hash) {
  if (copy.file.has_hash() && hash != copy.file.hash)
    throw BadCopy("it has changed, or is damaged");
  FetchedFile file = describe_file(result_, copy, draft_->draft_path());
  const std::string path = receipt_.folder() + "/" + result_.name;
  const bool is_link = copy.file.is_link();
  try {
    make_parents(receipt_.folder(), result_.name);
    struct stat info{};
    const bool is_taken = ::lstat(path.c_str(), &info) == 0;
    if (!is_taken && errno != ENOENT) throw_errno("cannot write " + path);
    if (is_taken && receipt_.find(result_.name) == nullptr && !equals_file_at(path, is_link)) {
      throw Error("this folder has a file of that name, which fetch did not write");
    }
    // Never more than the umask allows, and always for its owner to read.
    if (result_.kind == ResultKind::of_program &&
        ::stat(draft_->draft_path().c_str(), &info) == 0) {
      const mode_t allowed = info.st_mode | ((info.st_mode & 0444U) >> 2U);
      const mode_t mode = (static_cast<mode_t>(copy.file.mode) & allowed) | S_IRUSR;
      draft_->set_attributes(static_cast<int>(mode), copy.file.modified_us);
    }
    receipt_.add({{.name = result_.name, .hash = hash}, stamp, copy.recency}, draft_->draft_path());
    if (is_link) {
      replace_link(path, read_file(draft_->draft_path(), PATH_MAX).value_or(""));
    } else {
      draft_->commit_unsynced(path);
    }
  } catch (const Error& error) {
    throw NotTaken(error.what());
  }
  return file;
}

std::optional<FetchedFile> find_fetched(const Result& result, const ResultCopy& copy,
                                        const Receipt& receipt) {
  const ReceiptEntry* entry = receipt.find(result.name);
  if (entry == nullptr) return std::nullopt;
  const bool is_same = copy.file.has_hash()
                           ? copy.file.hash == entry->file.hash
                           : copy.stamp == entry->stamp && result.kind != ResultKind::metrics;
  if (!is_same && entry->recency > copy.recency) {
    throw NotTaken(
        "the copy that was fetched before is newer than any that the hosts have now, and stays");
  }
  if (!is_same) return std::nullopt;
  FetchedFile file = describe_file(result, copy, receipt.folder() + "/" + result.name);
  file.bytes = entry->file.bytes;
  file.was_here = true;
  return file;
}

}  // namespace clusterctl
