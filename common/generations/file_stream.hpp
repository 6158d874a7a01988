// How lists of files, and the files themselves, cross a stream.
#pragma once

#include "common/async/rpc_stream.hpp"
#include "common/generations/content_store.hpp"
#include "common/model/generation_requests.hpp"

namespace clusterctl {

// A message, and the text that follows it.
template <class Message>
struct WithText {
  Message message;
  std::string text;
};

Task<> send_text(RpcStream& other, std::string_view text);
Task<std::string> receive_text(RpcStream& other);

// `text` must last until this ends.
Task<WithText<Frame>> exchange(RpcStream& other, Frame request, std::string_view text);

template <class Reply>
Task<WithText<Reply>> unpack_answer(Task<WithText<Frame>> exchanging) {
  WithText<Frame> answer = co_await exchanging;
  co_return WithText<Reply>{unpack<Reply>(answer.message), std::move(answer.text)};
}

template <class Request>
Task<WithText<typename Request::Reply>> ask_with_text(RpcStream& other, const Request& request,
                                                      std::string_view text = {}) {
  return unpack_answer<typename Request::Reply>(exchange(other, pack(request), text));
}

// Sends the files that `paths` name by their full paths. Each is one whole version, or comes with a
// problem. A log is sent as far as it had got.
Task<> send_whole_files(RpcStream& receiver, FileVersions paths);

// Where one of those files goes.
class FileSink {
public:
  FileSink() = default;
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  virtual ~FileSink() = default;

  virtual void add(size_t file, std::string_view bytes) = 0;
  virtual void end(size_t file, const FilePart& last, const ContentHash& hash) = 0;
};

// Asks for `files` with a `ReadContent` or a `ReadFiles`. After an Error, the stream is of no
// use.
Task<> receive_whole_files(RpcStream& sender, Frame request, const FileVersions& files,
                           FileSink& sink);

// Stores what `sender` has of these, and adds their paths to `unsynced`.
Task<> pull_content(RpcStream& sender, std::string job_id, const FileVersions& files,
                    const ContentStore& store, Strings& unsynced);

}  // namespace clusterctl
