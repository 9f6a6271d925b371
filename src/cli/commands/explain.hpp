#pragma once

#include "cli/command.hpp"
#include "import/typed_figures.hpp"

namespace gpuvet::cli {

Action add_explain(CLI::App& program);

/// The rates that the GPU should give. It judges nothing.
Report what_to_expect(importer::TypedMachine typed, const expect::Overrides& overrides);

/// How many GPUs of this model usually work together.
int usual_gpu_count(std::string_view name);

}  // namespace gpuvet::cli
