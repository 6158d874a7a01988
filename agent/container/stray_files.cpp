#include "agent/container/stray_files.hpp"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "agent/store/layout.hpp"
#include "agent/store/output_store.hpp"
#include "common/model/job_names.hpp"
#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/os/self.hpp"
#include "common/os/walk.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// Of the container's home, these stay temporary: they hold downloads, and any number of them.
const Strings cache_names = words(".cache .nv .triton");
const Strings system_folders = words("/bin /dev /etc /lib /proc /run /sbin /sys /tmp /usr /var");

class StrayFinder {
public:
  explicit StrayFinder(int64_t since_us) : since_us_(since_us) {
    for (const auto& line : split(read_file("/proc/self/mountinfo").value_or(""), '\n')) {
      if (const Strings fields = words(line); fields.size() > 4)
        passed_.insert(unescaped(fields[4]));
    }
    passed_.insert(system_folders.begin(), system_folders.end());
  }

  void look_in(const std::string& folder) {
    if (!seen_.insert(folder).second) return;
    visit_folder(folder + "/", [&](const std::string& name, const struct stat& info) {
      const std::string path = folder + "/" + name;
      if (passed_.contains(path) || name.starts_with('.') || name == "__pycache__") return;
      if (S_ISREG(info.st_mode) && modified_us_of(info) >= since_us_) found.push_back(path);
      const bool is_environment = is_folder(path + "/conda-meta") || is_file(path + "/pyvenv.cfg");
      if (S_ISDIR(info.st_mode) && !is_environment) look_in(path);
    });
  }

  Strings found;

private:
  // The kernel writes a space as "\040".
  static std::string unescaped(std::string path) {
    for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos && at + 3 < path.size();
         ++at) {
      path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
    }
    return path;
  }

  int64_t since_us_;
  std::set<std::string> passed_;
  std::set<std::string> seen_;
};

}  // namespace

std::string make_job_home(const std::string& job_id) {
  const std::string own = home_folder();
  std::string home = home_of(make_job_folder(job_id));
  if (!make_private_folders(home)) throw_errno("cannot make " + home, "free some space there");
  for (const auto& name : cache_names) make_private_folders(own + "/" + name);
  for (const auto& name : list_folder(own)) {
    std::error_code is_taken;
    if (name != ".clusterctl")
      std::filesystem::create_symlink(own + "/" + name, home + "/" + name, is_taken);
  }
  return home;
}

std::string keep_stray_files(const std::string& job_id, int attempt,
                             const std::string& image_folder, int64_t since_us) {
  namespace fs = std::filesystem;
  StrayFinder finder(since_us);
  finder.look_in("");
  finder.look_in(home_folder());
  if (image_folder.size() > 1) finder.look_in(image_folder);
  if (finder.found.empty()) return {};
  const std::string aside =
      run_name(set_aside_folder(make_job_folder(job_id)), attempt) + "/container";
  std::string failures;
  for (const auto& path : finder.found) {
    std::error_code error;
    make_private_folders(parent_folder(aside + path));
    fs::copy_file(path, aside + path, fs::copy_options::overwrite_existing, error);
    if (error && failures.empty())
      failures = format_text("; {} is lost: {}", path, error.message());
  }
  return printable(format_text(
      "the program wrote {} outside the job's folders, such as {}; fetch brings that as "
      "set-aside/, and --sync would keep it for a restart too{}",
      counted(std::ssize(finder.found), "file"), finder.found.front(), failures));
}

}  // namespace clusterctl
