#include "clusterctl/sweep/report/run.hpp"

#include "common/os/files.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<Run> =
    std::tuple(Key{"format", &Run::format}, Key{"name", &Run::name}, Key{"fleet", &Run::fleet},
               Key{"varied", &Run::varied}, Key{"order", &Run::order}, Key{"hosts", &Run::hosts},
               Key{"state", &Run::state}, Key{"job", &Run::job}, Key{"error", &Run::error},
               Key{"images_per_second", &Run::images_per_second}, Key{"samples", &Run::samples},
               Key{"price", &Run::price}, Key{"dataset", &Run::dataset}, Key{"model", &Run::model},
               Key{"cpu", &Run::cpu}, Key{"gpu", &Run::gpu}, Key{"gpus", &Run::gpus},
               Key{"parameters", &Run::parameters}, Key{"versions", &Run::versions},
               Key{"date_us", &Run::date_us}, Key{"inputs", &Run::inputs});

void store_run(const std::string& path, const Run& run) {
  write_result(path, dump_json(reflect(run), 1) + "\n");
}

Run load_run(const std::string& path) {
  const auto text = read_file(path);
  if (!text) throw_errno("cannot read " + path);
  const Json json = parse_json_or_null(*text);
  if (json.is_object() && json.contains("format") && json["format"] > run_format) {
    throw Error(path + " needs a newer clusterctl", "upgrade");
  }
  try {
    if (!json.contains("format")) throw Error("it is not a run's result");
    return Codec<Run>::decode(*text);
  } catch (const Error& error) {
    throw Error(format_text("{} is damaged: {}", path, error.what()),
                "remove it, and its sweep runs that cell again");
  }
}

}  // namespace clusterctl
