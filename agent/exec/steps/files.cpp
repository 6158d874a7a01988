// The steps that set a file's content, or one line of it.
#include "common/os/files.hpp"
#include "agent/exec/steps/file_edit.hpp"
#include "agent/transfer/paths.hpp"
#include "common/text/pattern.hpp"

namespace clusterctl {
namespace {

using Content = std::optional<std::string>;

FileEdit edit_of(const Step& step, const std::string& path_field) {
  FileEdit edit{.path = path_here(step.text(path_field)), .mode = step.mode("mode")};
  if (!step.text("owner").empty()) edit.owner = find_owner(step.text("owner"));
  return edit;
}

}  // namespace

Task<StepResult> apply_file(const Step& step) {
  FileEdit edit = edit_of(step, "dest");
  if (!step.text("src").empty() && (edit.path.ends_with('/') || is_folder(edit.path))) {
    edit.path += (edit.path.ends_with('/') ? "" : "/") + split(step.text("src"), '/').back();
  }
  edit.new_file_mode = step.mode("source_mode").value_or(edit.new_file_mode);
  edit.change = [&step](const Content& /*old*/) { return step.content(); };
  return edit_file(step, std::move(edit));
}

Task<StepResult> apply_line(const Step& step) {
  const std::string line = step.text("line");
  const LineFilter matches = step.text("match").empty()
                                 ? [line](const std::string& one) { return one == line; }
                                 : compile_pattern(step.text("match"), "match");
  FileEdit edit = edit_of(step, "path");
  // In a dry run, an earlier step may have been about to make the file.
  const bool may_create = step.flag("create").value_or(false) || step.is_dry_run();
  edit.change = [&step, line, matches, may_create,
                 path = edit.path](const Content& old) -> Content {
    if (step.wants_absence()) return old ? without_lines(*old, matches) : old;
    if (old || may_create) return with_line(old.value_or(""), line, matches);
    throw Error(path + " does not exist", "check the path, or give the step create: true");
  };
  return edit_file(step, std::move(edit));
}

}  // namespace clusterctl
