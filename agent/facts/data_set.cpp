#include "agent/facts/data_set.hpp"

#include <malloc.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>

#include "agent/facts/machine.hpp"
#include "agent/store/channel_store.hpp"
#include "common/async/loop.hpp"
#include "common/async/thread.hpp"
#include "common/folders/image_folder.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Reading every byte of ImageNet would take many minutes.
constexpr uint64_t files_sampled = 1024;
constexpr size_t bytes_sampled = 65536;

struct Scan {
  std::string root;
  uint64_t sample_stride = 1;
  DataSummary summary;
  std::vector<DataEntry> classes;
};

Scan last_scan;

uint64_t hash_of(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

uint64_t mixed(uint64_t digest, uint64_t value) {
  const std::array pair = {digest, value};
  return hash_of({reinterpret_cast<const char*>(pair.data()), sizeof pair});
}

DataEntry entry_of(const Scan& scan, const std::string& part, const ImageFile& file) {
  DataEntry entry{file.name, static_cast<uint64_t>(file.bytes)};
  // By name, so that a file which one copy lacks does not shift the sample.
  const bool sampled = mixed(hash_of(part), hash_of(file.name)) % scan.sample_stride == 0;
  if (sampled && file.bytes > 0) {
    const std::string path = format_text("{}/{}/{}", scan.root, part, file.name);
    entry.content = hash_of(read_file(path, bytes_sampled).value_or(""));
  }
  return entry;
}

int64_t images_in(const ImageSplit& split) {
  int64_t count = 0;
  for (const ImageClass& one : split.classes) count += std::ssize(one.files);
  return count;
}

// A file's first bytes decide, so a sample of those with other endings is read.
void check_formats(const std::string& root, const ImageSplit& split, Strings& notes) {
  constexpr size_t max_sampled = 200;
  Strings others;
  for (const ImageClass& one : split.classes) {
    for (const ImageFile& file : one.files) {
      const std::string ending = lower(file.name.substr(file.name.rfind('.')));
      if (ending.starts_with(".j") || ending == ".png") continue;
      others.push_back(format_text("{}/{}/{}", split.folder, one.name, file.name));
    }
  }
  const size_t stride = others.size() / max_sampled + 1;
  Strings unreadable;
  for (size_t i = 0; i < others.size(); i += stride) {
    const std::string start = read_file(root + "/" + others[i], 4).value_or("");
    if (!start.starts_with("\xFF\xD8") && start != "\x89PNG") unreadable.push_back(others[i]);
  }
  if (unreadable.empty()) return;
  const auto count = static_cast<int64_t>(std::min(others.size(), unreadable.size() * stride));
  const std::string text = format_text(
      "{}{} of the {} in {} are neither JPEG nor PNG, such as {}", stride > 1 ? "about " : "",
      count, counted(images_in(split), "image"), split.folder, unreadable.front());
  // The share of bad images at which the trainer gives up.
  if (10 * count > images_in(split))
    throw Error(text, "convert them: the trainer reads only those two");
  notes.push_back(text + "; they will be skipped");
}

Scan scan_folder(const std::string& root) {
  const ImageFolder folder = list_image_folder(root, FileSizes::read);
  Scan scan{.root = root,
            .summary = {.classes = std::ssize(folder.train.classes),
                        .images = images_in(folder.train),
                        .validation_images = images_in(folder.validation),
                        .notes = folder.notes}};
  scan.sample_stride =
      std::bit_ceil((scan.summary.images + scan.summary.validation_images - 1) / files_sampled + 1);
  for (const ImageSplit* split : {&folder.train, &folder.validation}) {
    check_formats(root, *split, scan.summary.notes);
    for (const ImageClass& one : split->classes) {
      if (one.files.empty()) continue;
      DataEntry& whole = scan.classes.emplace_back(split->folder + "/" + one.name);
      for (const ImageFile& file : one.files) {
        const DataEntry entry = entry_of(scan, whole.name, file);
        whole.size = mixed(mixed(whole.size, hash_of(entry.name)), entry.size);
        whole.content = mixed(whole.content, entry.content);
      }
      for (const uint64_t value : {hash_of(whole.name), whole.size, whole.content}) {
        scan.summary.digest = mixed(scan.summary.digest, value);
      }
    }
  }
  return scan;
}

// A server's export has one name for all its clients. Any other device means this kernel's.
std::string name_of_device(dev_t device) {
  const std::string numbers = format_text("{}:{}", major(device), minor(device));
  for (const auto& line : split(read_value("/proc/self/mountinfo"), '\n')) {
    // "id parent device root mount-point options... - type source options"
    const Strings fields = words(line);
    const auto dash = std::ranges::find(fields, "-");
    if (fields.end() - dash < 4 || fields[2] != numbers) continue;
    if (contains(words("nfs nfs4 lustre ceph cifs smb3"), dash[1])) return dash[2];
  }
  return format_text("{}/{}/{}", read_value("/proc/sys/kernel/random/boot_id"), own_hostname(),
                     numbers);
}

}  // namespace

Task<DataPlace> locate_data(const LocateData& request) {
  return on_a_thread<DataPlace>([root = data_folder_for(request.folder)] {
    DataPlace place;
    // Either split may be a link to another disk.
    Strings parts = {".", "train"};
    parts.insert(parts.end(), validation_folders.begin(), validation_folders.end());
    for (const auto& part : parts) {
      struct stat info{};
      if (::stat((root + "/" + part).c_str(), &info) == 0) {
        place.identity += format_text("{} {} {};", part, name_of_device(info.st_dev), info.st_ino);
      } else if (place.identity.empty()) {
        throw_errno("cannot read " + root,
                    "copy the data there, or correct the path given to --data");
      }
    }
    return place;
  });
}

Task<DataSummary> scan_data(ScanData request) {
  const std::function<Scan()> work = [root = data_folder_for(request.folder)] {
    return scan_folder(root);
  };
  last_scan = co_await on_a_thread(work);
  ::malloc_trim(0);  // This agent may stay for hours, following the job's logs.
  co_return last_scan.summary;
}

Task<DataEntries> list_data(ListData request) {
  return on_a_thread<DataEntries>([scan = last_scan, part = std::move(request.part)] {
    if (part.empty()) return DataEntries{scan.classes};
    DataEntries list;
    for (const ImageFile& file : list_images(scan.root + "/" + part, FileSizes::read)) {
      list.entries.push_back(entry_of(scan, part, file));
    }
    return list;
  });
}

}  // namespace clusterctl
