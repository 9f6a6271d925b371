// CUDA: modules, and launching their kernels.

#include "model/values/text.hpp"
#include "sim/calls.hpp"
#include "sim/twins.hpp"

namespace gpuvet::cu::simulated {
namespace {

/// A fatbin, a cubin or PTX. Whatever its architecture, its kernels are taken to be gpuvet's.
bool is_device_code(std::string_view start) {
  return start.starts_with("\x50\xED\x55\xBA") || start.starts_with("\177ELF") ||
         contains(start, ".version");
}

bool fits(Shape shape, Shape largest) {
  return shape.x <= largest.x && shape.y <= largest.y && shape.z <= largest.z && shape.volume() > 0;
}

}  // namespace

int module_load_data(World& world, Module* module, const void* image) {
  Context context = world.current();
  require(module != nullptr && image != nullptr, error::invalid_value);
  require(is_device_code(static_cast<const char*>(image)), error::invalid_image);
  return give(module, world.modules.add({.owner = context}));
}

int module_unload(World& world, Module module) {
  const sim::ModuleState& state = world.modules.at(module);
  require(state.owner == world.current(), error::invalid_context);
  world.synchronise(state.owner, "cuModuleUnload");
  for (const auto& [name, function] : state.functions) world.functions.all.erase(function);
  world.modules.all.erase(module);
  return 0;
}

int module_get_function(World& world, Function* function, Module module, const char* name) {
  world.current();
  sim::ModuleState& state = world.modules.at(module);
  require(name != nullptr, error::invalid_value);
  const sim::Twin* const twin = sim::find_twin(name);
  require(twin != nullptr, error::not_found);
  Function& known = state.functions[name];
  if (known == nullptr) known = world.functions.add({state.owner, twin});
  return give(function, known);
}

int func_get_attribute(World& world, int* value, int which, Function function) {
  const sim::Twin& twin = *world.functions.at(function).twin;
  require(which == function_max_threads_per_block, error::invalid_value);
  return give(value, twin.most_threads);
}

int func_set_attribute(World& world, Function function, int which, int value) {
  const Bytes size{static_cast<std::uint64_t>(value)};
  require(which == function_max_dynamic_shared_bytes &&
              size <= sim::most_shared_memory(world.hardware.plan.gpu),
          error::invalid_value);
  world.functions.at(function).most_shared = size;
  return 0;
}

int launch_kernel(World& world, Function function, unsigned grid_x, unsigned grid_y,
                  unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                  unsigned shared_bytes, Stream stream, void** parameters, void** extra) {
  Context context = world.current();
  const sim::FunctionState& kernel = world.functions.at(function);
  const sim::StreamState& into = world.stream(stream);
  require(kernel.owner == context && into.owner == context, error::invalid_handle);
  const sim::Launch launch{&world, context, world.gpu_of(context), Shape{grid_x, grid_y, grid_z},
                           Shape{block_x, block_y, block_z}};
  require(fits(launch.grid, sim::largest_grid) && fits(launch.block, sim::largest_block) &&
              launch.block.volume() <= kernel.twin->most_threads &&
              Bytes{shared_bytes} <= kernel.most_shared,
          error::invalid_value);
  if (parameters == nullptr || *parameters == nullptr || extra != nullptr) {
    return error::invalid_value;
  }
  world.submit(into, kernel.twin->prepare(launch, *parameters));
  return 0;
}

}  // namespace gpuvet::cu::simulated
