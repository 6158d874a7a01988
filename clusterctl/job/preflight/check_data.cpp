#include "clusterctl/job/preflight/check_data.hpp"

#include <algorithm>
#include <map>

#include "clusterctl/health/rules/data.hpp"
#include "clusterctl/health/rules/outliers.hpp"

namespace clusterctl {
namespace {

// A million files on a cold network filesystem. An agent hangs up after ten minutes without a word.
constexpr Duration scan_limit = 8min;
// Finding the file that differs takes four more requests.
constexpr size_t max_explained = 8;

class DataCheck {
public:
  DataCheck(Fleet& fleet, Placement& placement, std::string folder)
      : fleet_(fleet), placement_(placement), folder_(std::move(folder)) {}

  Task<> run() {
    TaskGroup hosts;
    for (size_t share = 0; share < placement_.shares.size(); ++share) hosts.spawn(locate(share));
    co_await hosts.join();
    for (auto& [identity, copy] : copies_) {
      std::ranges::sort(copy.shares);
      hosts.spawn(scan(copy));
    }
    co_await hosts.join();
    co_await compare();
  }

private:
  struct Copy {
    std::vector<size_t> shares;  // The first one's agent lists it.
    std::optional<DataSummary> summary;
  };

  size_t place_of(const Copy& copy) const { return placement_.shares[copy.shares.front()].host; }

  void add_unreadable(size_t share, const Error& error) {
    placement_.reports[share].findings.push_back(
        {"data.unreadable", Severity::warn, error.what(), error.fix(), true});
  }

  Task<> locate(size_t share) {
    const LocateData request{folder_};
    try {
      const DataPlace place = co_await fleet_.ask(placement_.shares[share].host, request);
      copies_[place.identity].shares.push_back(share);
    } catch (const Error& error) {
      add_unreadable(share, error);
    }
  }

  Task<> scan(Copy& copy) {
    const ScanData request{folder_};
    try {
      copy.summary = co_await fleet_.ask(place_of(copy), request, scan_limit);
    } catch (const Error& error) {
      for (const size_t share : copy.shares) add_unreadable(share, error);
    }
  }

  Task<> compare() {
    std::map<size_t, const Copy*> copy_of;
    for (const auto& [identity, copy] : copies_) {
      for (const size_t share : copy.shares) {
        if (copy.summary) copy_of[share] = &copy;
      }
    }
    std::vector<Reading> digests;
    std::map<std::string, const Copy*> first_with;
    for (const auto& [share, copy] : copy_of) {
      digests.push_back({&placement_.reports[share], std::to_string(copy->summary->digest)});
      first_with.emplace(digests.back().value, copy);
    }
    if (digests.empty()) co_return;
    const std::vector<Outlier> outliers = outliers_of(digests);
    const Copy& usual = *first_with[outliers.empty() ? digests[0].value : outliers[0].usual];
    const std::string& model = placement_.reports[usual.shares.front()].name;
    placement_.data = usual.summary;

    std::map<std::string, std::string> details;
    for (const Outlier& odd : outliers) {
      const Copy& copy = *first_with[odd.value];
      if (!details.contains(odd.value) && details.size() < max_explained) {
        details[odd.value] = co_await explain(usual, copy);
      }
      const auto images = [](const Copy& one) {
        return one.summary->images + one.summary->validation_images;
      };
      odd.host->findings.push_back(
          {"data.differs", Severity::fail,
           format_text("its copy of {} differs from {}'s: {}it has {} images against {}", folder_,
                       model, details.contains(odd.value) ? details[odd.value] : "", images(copy),
                       images(usual)),
           format_text("copy it again from {}, for example with rsync -ac --delete", model)});
    }
  }

  Task<std::optional<DataDifference>> difference_in(std::string part, const Copy& usual,
                                                    const Copy& odd) {
    const ListData request{std::move(part)};
    const DataEntries expected = co_await fleet_.ask(place_of(usual), request);
    const DataEntries found = co_await fleet_.ask(place_of(odd), request);
    co_return first_difference(expected.entries, found.entries);
  }

  Task<std::string> explain(const Copy& usual, const Copy& odd) {
    try {
      const auto in_set = co_await difference_in({}, usual, odd);
      if (!in_set) co_return "";
      if (in_set->mismatch < Mismatch::size) co_return describe(*in_set) + "; ";
      const auto in_class = co_await difference_in(in_set->name, usual, odd);
      if (!in_class) co_return "";
      co_return describe({in_set->name + "/" + in_class->name, in_class->mismatch}) + "; ";
    } catch (const Error&) {
      co_return "";  // The host is named even so.
    }
  }

  Fleet& fleet_;
  Placement& placement_;
  std::string folder_;
  std::map<std::string, Copy> copies_;
};

}  // namespace

Task<> check_data(Fleet& fleet, Placement& placement, std::string folder) {
  DataCheck check(fleet, placement, std::move(folder));
  co_await check.run();
}

}  // namespace clusterctl
