#include "clusterctl/job/bundles/wheel_contents.hpp"

#include <filesystem>

#include "common/os/files.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

// The first may hold an index's password. The others change from one installation to the next.
const Strings installer_notes = {"direct_url.json", "uv_cache.json", "uv_build.json", "REQUESTED"};

// A line of RECORD is CSV: the path, its hash and its size.
std::string recorded_path(std::string line) {
  for (int field = 0; field < 2; ++field) line.erase(std::min(line.rfind(','), line.size()));
  return line.starts_with('"') ? replaced(line.substr(1, line.size() - 2), "\"\"", "\"") : line;
}

std::string path_of_url(std::string_view url) {
  constexpr std::string_view scheme = "file://";
  if (!url.starts_with(scheme)) return {};
  const Strings pieces = split(url.substr(scheme.size()), '%');
  std::string path = pieces[0];
  for (size_t i = 1; i < pieces.size(); ++i)
    path += static_cast<char>(std::stoi(pieces[i].substr(0, 2), nullptr, 16)) + pieces[i].substr(2);
  return real_path(path);
}

// A relocatable venv's scripts look for a Python beside them, which --env and --image have
// elsewhere.
void use_python_on_path(const std::string& name, PackageSource& source) {
  constexpr std::string_view start = "#!/bin/sh\n'''exec' ";
  constexpr std::string_view end = "\n' '''";
  if (read_file(source.files[name], start.size()) != start) return;
  const std::string text = read_file(source.files[name]).value_or("");
  if (const size_t at = text.find(end); at != std::string::npos)
    source.contents[name] = "#!/usr/bin/env python3" + text.substr(at + end.size());
}

// Build back ends write the folder as a line of a .pth, or as a string in a module.
std::string with_jobs_workdir(const std::string& text, bool is_pth, const std::string& workdir) {
  const std::string lookup = format_text("__import__('os').getenv('{}', '') + ", workdir_variable);
  Strings lines = split(text, '\n');
  for (std::string& line : lines) {
    if (is_pth && line.starts_with(workdir)) {
      line = format_text("import sys; sys.path.append({}{})", lookup,
                         dump_json(line.substr(workdir.size())));
    }
    for (const std::string quote : {"'", "\""})
      line = replaced(line, quote + workdir, lookup + quote);
  }
  return join(lines, "\n");
}

void follow_workdir(InstalledWheel& wheel, const std::string& workdir) {
  PackageSource& source = wheel.source;
  if (workdir.empty() || !(wheel.origin + "/").starts_with(workdir + "/")) {
    throw InputError(
        format_text("--requirements: {} is editable, and the hosts will not have {}", source.name,
                    wheel.origin),
        "give a --workdir that holds it, or install a copy: leave out -e, or set UV_NO_EDITABLE=1");
  }
  for (const auto& [name, path] : source.files) {
    if (!name.ends_with(".pth") && !name.ends_with(".py")) continue;
    source.contents[name] =
        with_jobs_workdir(read_file(path).value_or(""), name.ends_with(".pth"), workdir);
  }
}

InstalledWheel read_wheel(const std::string& venv, const std::string& info) {
  const std::string stem = std::filesystem::path(info).stem();
  InstalledWheel wheel{{lower(split(stem, '-').front()), stem.substr(stem.find('-') + 1)}};
  std::string record;
  for (const auto& line : split(read_file(venv + "/" + info + "/RECORD").value_or(""), '\n')) {
    const std::filesystem::path path =
        (std::filesystem::path(parent_folder(info)) / recorded_path(line)).lexically_normal();
    const std::string name = path;
    const bool is_note =
        path.parent_path() == info && contains(installer_notes, path.filename().native());
    if (is_note || !is_file(venv + "/" + name)) continue;
    record += line + "\n";
    wheel.source.files[name] = venv + "/" + name;
    if (name.starts_with("bin/")) use_python_on_path(name, wheel.source);
  }
  wheel.source.contents[info + "/RECORD"] = record;
  const Json origin = parse_json(read_file(venv + "/" + info + "/direct_url.json").value_or("{}"));
  wheel.origin = path_of_url(origin.value("url", ""));
  wheel.is_editable = origin.value("dir_info", Json::object()).value("editable", false);
  return wheel;
}

}  // namespace

std::vector<InstalledWheel> read_installed_wheels(const std::string& venv, const std::string& site,
                                                  const std::string& workdir) {
  std::vector<InstalledWheel> wheels;
  for (const auto& name : list_folder(venv + "/" + site)) {
    const std::string info = site + "/" + name;
    if (trim(read_file(venv + "/" + info + "/INSTALLER").value_or("")) != "uv") continue;
    InstalledWheel& wheel = wheels.emplace_back(read_wheel(venv, info));
    if (wheel.is_editable) follow_workdir(wheel, workdir.empty() ? "" : real_path(workdir));
  }
  return wheels;
}

}  // namespace clusterctl
