// A job without --workdir starts in its image's WORKDIR, which goes with the container. So the job
// gets a copy of that folder as its workdir, where what it saves is kept like any of its files.
#pragma once

#include "common/model/container.hpp"
#include "common/tools/engine.hpp"

namespace clusterctl {

inline constexpr std::string_view copying_role = "copy-folder";

// Mounts the copy in that folder's place. If the folder has parts that are large or mounted, the
// copy links to those, and ranks start in it under its own path. Returns the folder where ranks
// start. Throws Error.
Task<std::string> copy_image_folder(std::string job_id, std::string folder, Engine engine,
                                    ContainerRequest& container_request);

// Inside the image: puts the content of `folder`, but for the `mounted` paths, in the blobs' mount.
void print_folder_copy(const std::string& folder, const Strings& mounted);

}  // namespace clusterctl
