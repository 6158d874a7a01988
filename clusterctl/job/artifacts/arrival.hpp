#pragma once

#include "clusterctl/job/artifacts/fetch.hpp"

namespace clusterctl {

// This machine will not take the file, whichever host sends it.
class NotTaken : public Error {
public:
  using Error::Error;
};

// This copy is of no use, but another may be.
class BadCopy : public Error {
public:
  using Error::Error;
};

// One result on its way into the folder. Any other Error is of this machine's disk.
class Arrival {
public:
  Arrival(const Result& result, Receipt& receipt);
  ~Arrival();

  void add(std::string_view bytes);
  // Gives it its name. Throws NotTaken or BadCopy.
  FetchedFile finish(const ResultCopy& copy, int64_t stamp, const ContentHash& hash);

private:
  class LogTranslator;

  bool equals_file_at(const std::string& path, bool is_link) const;

  const Result& result_;
  Receipt& receipt_;
  std::unique_ptr<AtomicFile> draft_;
  std::unique_ptr<LogTranslator> translator_;
};

// What the receipt's file of that result is, if it need not be fetched. Throws NotTaken if it is
// newer than `copy`.
std::optional<FetchedFile> find_fetched(const Result& result, const ResultCopy& copy,
                                        const Receipt& receipt);

}  // namespace clusterctl
