#include "common/generations/result_names.hpp"

#include <algorithm>

namespace clusterctl {

bool ResultNames::goes_first(const FileVersion& left, const FileVersion& right) {
  return std::tie(left.name, right.modified_us, left.place) <
         std::tie(right.name, left.modified_us, right.place);
}

std::string ResultNames::take(const std::string& name, std::string host) {
  std::ranges::replace(host, '/', '_');
  const std::string top = name.substr(0, name.find('/'));
  const std::string rest = name.substr(top.size());
  std::string choice = (top == workdir_name ? std::string(job_folder_name) : top) + rest;
  if (top == set_aside_name) choice = format_text("{}/{}{}", top, host, rest);
  for (int tries = 1; !try_to_take(choice); ++tries) {
    choice = format_text("{}-{}{}{}", top, host, tries > 1 ? format_text("+{}", tries) : "", rest);
  }
  return choice;
}

bool ResultNames::try_to_take(const std::string& name) {
  for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
    if (taken_.contains(std::string_view(name).substr(0, end))) return false;
  }
  const auto inner = taken_.lower_bound(name + "/");
  return (inner == taken_.end() || !is_below(*inner, name)) && taken_.insert(name).second;
}

std::string name_of_place(const std::vector<JobHost>& hosts, int place) {
  return place < std::ssize(hosts) ? hosts[place].name : format_text("host-{}", place);
}

FileVersions name_results(FileVersions files, const std::vector<JobHost>& hosts) {
  std::ranges::sort(files, ResultNames::goes_first);
  std::set<std::pair<std::string, ContentHash>> seen;
  std::erase_if(
      files, [&](const FileVersion& file) { return !seen.emplace(file.name, file.hash).second; });
  ResultNames names;
  for (FileVersion& file : files)
    file.name = names.take(file.name, name_of_place(hosts, file.place));
  std::ranges::sort(files, {}, &FileVersion::name);
  return files;
}

}  // namespace clusterctl
