#include "clusterctl/remote/sources/load.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "clusterctl/remote/sources/ansible_files.hpp"
#include "clusterctl/remote/sources/ec2_tags.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/pattern.hpp"
#include "common/text/typed_text.hpp"
#include "common/tools/tool.hpp"

namespace clusterctl {
namespace {

constexpr size_t largest_hostfile_mib = 4;
constexpr Duration listing_limit = 5min;

// No line of a hostfile is "---", or a name and a colon.
bool is_yaml(const std::string& text) {
  for (const auto& line : split(text, '\n')) {
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    return compile_pattern(R"(^\s*(---|\{|["']?[\w.-]+["']?\s*:(\s|$)))", "an inventory")(line);
  }
  return false;
}

std::string read_hostfile(const std::string& path) {
  auto text = read_file(path, (largest_hostfile_mib << 20U) + 1);
  if (!text) {
    throw InputError(format_text("cannot read the hostfile {}: {}", path, std::strerror(errno)),
                     "write one host on each line of it, or name another with -f, or name hosts "
                     "with -w 'node[01-08]'");
  }
  if (text->size() > largest_hostfile_mib << 20U) {
    throw InputError(
        format_text("{} is larger than the limit of {} MiB", path, largest_hostfile_mib),
        "check that it is the hostfile");
  }
  return std::move(*text);
}

// Ansible would run every program below it, so a slip such as "-f ~" must not get that far.
void require_inventory_folder(const std::string& path) {
  const std::string folder = (std::filesystem::path(real_path(path)) / "").string();
  if ((real_path(".") + "/").starts_with(folder) ||
      (real_path(home_folder()) + "/").starts_with(folder))
    throw InputError(path + " is a directory, and not one of inventories",
                     "name the hostfile in it");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::follow_directory_symlink)) {
    if (!is_executable(entry.path())) continue;
    throw InputError(
        format_text("{} is a directory with a program in it, {}", path, entry.path().string()),
        "if it is an inventory, save the output of ansible-inventory --list, and name that file");
  }
}

Task<Inventory> ask_ansible(std::string path) {
  if (is_folder(path)) require_inventory_folder(path);
  Tool tool = find_tool("ansible-inventory");
  if (tool.path.empty()) {
    throw InputError(
        format_text("{} is {}, and ansible-inventory is not on PATH to read it", path,
                    is_folder(path) ? "a folder" : "an inventory that only Ansible can read"),
        "install ansible-core, or name a hostfile with -f");
  }
  // Otherwise it would warn, and list fewer hosts.
  tool.variables["ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED"] = "true";
  tool.variables["ANSIBLE_INVENTORY_UNPARSED_FAILED"] = "true";
  const Strings arguments = {"--list", "--inventory", real_path(path)};
  try {
    const std::string listing = co_await run_tool(tool, arguments, listing_limit);
    co_return parse_ansible_listing(listing, path).resolve(path);
  } catch (const ToolFailed& failure) {
    throw InputError(
        format_text("ansible-inventory cannot read {}\n{}", path, trim(failure.error_output)),
        "correct that, until ansible-inventory --list works");
  }
}

std::optional<Inventory> parse_with(std::string_view bytes, const std::string& file,
                                    void (*add_more)(AnsibleInventory&, const std::string&)) {
  const std::string text = decode_typed_text(bytes);
  if (text.starts_with("$ANSIBLE_VAULT") || file.ends_with(".toml")) return std::nullopt;
  if (trim(text).starts_with('{') && contains(text, "\"_meta\""))
    return parse_ansible_listing(text, file).resolve(file);
  std::optional<AnsibleInventory> inventory;
  if (is_yaml(text)) {
    inventory = parse_ansible_yaml(text, file);
    if (!inventory) return std::nullopt;
  } else if (is_ansible_ini(text, file)) {
    inventory = parse_ansible_ini(text, file);
  } else {
    return parse_hostfile(bytes, file);
  }
  if (add_more != nullptr) add_more(*inventory, parent_folder(real_path(file)));
  return inventory->resolve(file);
}

}  // namespace

std::optional<Inventory> parse_inventory(std::string_view bytes, const std::string& file) {
  return parse_with(bytes, file, nullptr);
}

Task<Inventory> load_inventory(HostSelection selection) {
  const std::string path = selection.path();
  if (selection.hostfile.empty() && !selection.only.empty() && !is_file(path))
    co_return Inventory();
  if (is_ec2_source(path) && !is_file(path)) co_return co_await list_tagged_instances(path);
  if (!is_folder(path)) {
    const std::string bytes = read_hostfile(path);
    const bool is_script = bytes.starts_with("#!") && is_executable(path);
    auto inventory = is_script ? std::nullopt : parse_with(bytes, path, add_variable_files);
    if (inventory) co_return std::move(*inventory);
  }
  // A script may be run only when the user has named it, not because it lies in this folder.
  if (selection.hostfile.empty()) {
    throw InputError("./hosts is not a hostfile", "if Ansible is to read or run it, give -f hosts");
  }
  co_return co_await ask_ansible(path);
}

}  // namespace clusterctl
