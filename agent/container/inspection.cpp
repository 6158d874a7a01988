#include "agent/container/inspection.hpp"

#include <unistd.h>

#include <filesystem>

#include "agent/container/container.hpp"
#include "agent/environment/programs.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

Task<EnvironmentFacts> look_inside(Engine engine, GatherFacts request) {
  ContainerRequest container_request = std::move(*request.container);
  container_request.with_gpus &= ::access("/dev/nvidiactl", F_OK) == 0;
  // With no trainer of the controller's to prefer, the image's own comes first.
  const GatherFacts inside{.environment = request.environment,
                           .timeout_ms = request.timeout_ms,
                           .program = request.program,
                           .library_path = request.library_path,
                           .python_bundle = request.python_bundle};
  Container container(std::move(engine), container_request, "check",
                      {std::string(inspection_role), Codec<GatherFacts>::encode(inside)});
  const std::string output = co_await container.run(Duration(request.timeout_ms) + container_start);
  co_return Codec<FactsReply>::decode(output).facts.environment;
}

}  // namespace

Task<EnvironmentFacts> inspect_image(GatherFacts request) {
  const std::string image = request.container->image;
  EnvironmentFacts facts;
  try {
    const Engine engine = co_await find_engine();
    const std::string id = co_await image_id(engine, image);
    if (!id.empty()) facts = co_await look_inside(engine, std::move(request));
    facts.image = {image, id, engine.tool.name()};
    if (!id.empty()) facts.image->content = co_await image_content(engine, image);
    if (facts.location.empty()) facts.location = image;
  } catch (const Error& error) {
    facts.error = error.what();
    facts.fix = error.fix();
  }
  co_return facts;
}

Task<> print_inspection(std::string request_json) {
  auto request = Codec<GatherFacts>::decode(request_json);
  // Ranks then start in the image's WORKDIR.
  if (request.program && !is_folder(request.program->folder)) {
    request.program->folder = std::filesystem::current_path();
  }
  FactsReply reply;
  reply.facts.environment = co_await inspect_environment(std::move(request));
  write_all(STDOUT_FILENO, Codec<FactsReply>::encode(reply));
}

}  // namespace clusterctl
