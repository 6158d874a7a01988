#pragma once

#include <filesystem>
#include <string_view>

#include "common/os/atomic_file.hpp"

namespace clusterctl::trainer {

// Unlike a bare AtomicFile, it refuses to replace a folder or a device.
AtomicFile start_file(const std::filesystem::path& path);

void write_whole_file(const std::filesystem::path& path, std::string_view content);
std::string read_whole_file(const std::filesystem::path& path);

// Makes the names in a folder survive a power cut, where its filesystem can.
void sync_folder(const std::filesystem::path& folder);

}  // namespace clusterctl::trainer
