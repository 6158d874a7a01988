#include "common/generations/file_stream.hpp"

#include <cstring>
#include <filesystem>

#include "common/os/portable.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr int64_t part_bytes = int64_t{1} << 20;
constexpr size_t max_text_bytes = size_t{2} << 30U;
// An open file can be read to its end even if the job removes it meanwhile.
constexpr size_t max_opened_ahead = 256;

FilePart read_link(const std::string& path) {
  std::error_code error;
  std::string target = std::filesystem::read_symlink(path, error);
  return {
      .is_last = true, .problem = error ? error.message() : "", .attachment = std::move(target)};
}

class WholeFileSender {
public:
  explicit WholeFileSender(RpcStream& receiver) : receiver_(receiver) {}

  Task<> send(const FileVersion& wanted, Fd file) {
    FilePart last;
    if (wanted.is_link()) {
      last = read_link(wanted.name);
    } else {
      last = co_await send_all_but_the_end(wanted, std::move(file));
    }
    last.is_last = true;
    co_await send(std::move(last));
  }

private:
  Task<> send(FilePart part) {
    constexpr int64_t frame_bytes = 100;
    unflushed_ += std::ssize(part.attachment) + frame_bytes;
    if (unflushed_ >= part_bytes / 4) {
      unflushed_ = 0;
      co_await receiver_.flush();
      co_await yield();
    }
    receiver_.send(pack(std::move(part)));
  }

  Task<FilePart> send_all_but_the_end(const FileVersion& wanted, Fd file) {
    struct stat before{};
    if (!file) file = open_without_waiting(wanted.name);
    if (!file || ::fstat(file.get(), &before) != 0) {
      co_return FilePart{.problem = std::strerror(errno), .is_gone = errno == ENOENT};
    }
    if (!S_ISREG(before.st_mode)) co_return FilePart{.problem = "it is not a regular file"};
    const auto is_being_written = [&] {
      return !wanted.is_log && is_open_for_writing(file).value_or(false);
    };
    FilePart changing{.problem = "the job is writing it", .is_changing = true};
    if (is_being_written()) co_return changing;
    ::fstat(file.get(), &before);

    FilePart part;
    for (int64_t offset = 0; offset < before.st_size; offset += part_bytes) {
      if (offset > 0) {
        FilePart full = std::exchange(part, {});
        co_await send(std::move(full));
      }
      const int64_t bytes = std::min(part_bytes, before.st_size - offset);
      errno = 0;
      part.attachment = read_range(file, offset, bytes);
      if (std::ssize(part.attachment) == bytes) continue;
      if (errno != 0) co_return FilePart{.problem = std::strerror(errno)};
      co_return changing;
    }
    // Not by the stamp, which also changes when another file takes this one's name.
    struct stat now{};
    ::fstat(file.get(), &now);
    const bool is_same =
        now.st_size == before.st_size && modified_us_of(now) == modified_us_of(before);
    if ((!wanted.is_log && !is_same) || is_being_written()) co_return changing;
    part.stamp = stamp_of(before);
    co_return part;
  }

  RpcStream& receiver_;
  int64_t unflushed_ = 0;
};

class StoreSink : public FileSink {
public:
  StoreSink(const FileVersions& files, const ContentStore& store, Strings& unsynced)
      : files_(files), store_(store), unsynced_(unsynced) {}

  void add(size_t file, std::string_view bytes) override {
    if (!draft_) draft_ = store_.make_draft();
    bytes_ += std::ssize(bytes);
    if (bytes_ <= files_[file].bytes) draft_->append(bytes);
  }

  void end(size_t file, const FilePart& last, const ContentHash& hash) override {
    const auto draft = std::exchange(draft_, {});
    const bool is_whole =
        std::exchange(bytes_, 0) == files_[file].bytes && hash == files_[file].hash;
    if (!last.problem.empty() || !is_whole) return;
    draft->commit_unsynced(store_.path_of(hash));
    unsynced_.push_back(store_.path_of(hash));
  }

private:
  const FileVersions& files_;
  const ContentStore& store_;
  Strings& unsynced_;
  std::unique_ptr<AtomicFile> draft_;
  int64_t bytes_ = 0;
};

}  // namespace

Task<> send_text(RpcStream& other, std::string_view text) {
  while (!text.empty()) {
    const std::string_view page = text.substr(0, part_bytes);
    text.remove_prefix(page.size());
    other.send(pack(Chunks{std::string(page)}));
    if (!text.empty()) co_await other.flush();
  }
  other.send(pack(Chunks{}));
}

Task<std::string> receive_text(RpcStream& other) {
  for (std::string text; text.size() < max_text_bytes;) {
    const Chunks page = co_await other.expect<Chunks>();
    if (page.attachment.empty()) co_return text;
    text += page.attachment;
  }
  throw Error("its list of the job's files is too long", "leave some out with --no-sync");
}

Task<WithText<Frame>> exchange(RpcStream& other, Frame request, std::string_view text) {
  other.send(std::move(request));
  co_await send_text(other, text);
  WithText<Frame> answer;
  answer.message = co_await other.receive();
  answer.text = co_await receive_text(other);
  co_return answer;
}

Task<> send_whole_files(RpcStream& receiver, FileVersions paths) {
  keep_freed_memory();
  std::vector<Fd> opened(std::min(paths.size(), max_opened_ahead));
  for (size_t i = 0; i < opened.size(); ++i) opened[i] = open_without_waiting(paths[i].name);
  WholeFileSender sender(receiver);
  for (size_t i = 0; i < paths.size(); ++i) {
    Fd file;
    if (i < opened.size()) file = std::move(opened[i]);
    co_await sender.send(paths[i], std::move(file));
  }
}

Task<> receive_whole_files(RpcStream& sender, Frame request, const FileVersions& files,
                           FileSink& sink) {
  keep_freed_memory();
  sender.send(std::move(request));
  const std::string list = encode_files(files);
  co_await send_text(sender, list);
  for (size_t file = 0; file < files.size(); ++file) {
    ContentHasher hasher;
    for (FilePart part; !part.is_last;) {
      part = co_await sender.expect<FilePart>();
      hasher.add(part.attachment);
      sink.add(file, part.attachment);
      if (part.is_last) sink.end(file, part, hasher.result());
    }
  }
  co_await sender.expect<Done>();
  co_await receive_text(sender);
}

Task<> pull_content(RpcStream& sender, std::string job_id, const FileVersions& files,
                    const ContentStore& store, Strings& unsynced) {
  StoreSink sink(files, store, unsynced);
  const ReadContent request{std::move(job_id)};
  co_await receive_whole_files(sender, pack(request), files, sink);
}

}  // namespace clusterctl
