// CUDA: allocating, pinning and copying.

#include <fcntl.h>

#include <cstring>

#include "sim/calls.hpp"

namespace gpuvet::cu::simulated {
namespace {

using sim::Block;
using sim::Extent;
using sim::no_gpu;

/// The driver copies pageable memory through a buffer of its own.
constexpr double pageable_pace = 0.3;

Extent extent_at(World& world, Address address, std::size_t size,
                 int refusal = error::invalid_value) {
  const auto extent = world.memory.find(address, Bytes{size});
  if (!extent) throw sim::CallFailed{refusal};
  return *extent;
}

/// For work that is running, when the memory may have been freed under it.
Extent extent_in_use(World& world, Address address, std::size_t size) {
  return extent_at(world, address, size, error::illegal_address);
}

Block& adopt(Block* block, Context owner, unsigned host_flags) {
  if (block == nullptr) throw sim::CallFailed{error::out_of_memory};
  block->owner = owner;
  block->host_flags = host_flags;
  return *block;
}

enum class Origin { device, pinned, registered };

int release(World& world, Address address, Origin origin, const char* call) {
  world.current();
  const bool registered = origin == Origin::registered;
  const int refusal = registered ? error::host_memory_not_registered : error::invalid_value;
  const Block& block = *extent_at(world, address, 1, refusal).block;
  require(block.address == address && (block.gpu != no_gpu) == (origin == Origin::device) &&
              !block.storage == registered,
          refusal);
  world.synchronise(block.owner, call);
  world.memory.release(address);
  return 0;
}

/// Whether a copy in this context may treat the range as pinned.
bool pinned_for(World& world, Context context, const void* pointer, std::size_t size) {
  require(pointer != nullptr, error::invalid_value);
  if (!world.memory.find(sim::address_of(pointer), Bytes{1})) return false;
  const Block& block = *extent_at(world, sim::address_of(pointer), size).block;
  return block.owner == context || (block.host_flags & host_portable) != 0;
}

/// The GPU whose engine makes a copy, or none when the driver stages it through the host.
int copier_of(World& world, Context context, const Block& to, const Block& from) {
  if (to.gpu == no_gpu && from.gpu == no_gpu) return world.gpu_of(context);
  if (to.gpu == no_gpu || to.gpu == from.gpu) return from.gpu;
  if (from.gpu == no_gpu) return to.gpu;
  const sim::ContextState& worker = world.contexts.at(context);
  const bool pushes = from.owner == context && worker.peers.contains(to.owner);
  const bool pulls = to.owner == context && worker.peers.contains(from.owner);
  return pushes || pulls ? worker.gpu : no_gpu;
}

int copy(World& world, Address to, Address from, std::size_t size, Stream stream) {
  world.current();
  const sim::StreamState& into = world.stream(stream);
  if (size == 0) return 0;
  const Block& target = *extent_at(world, to, size).block;
  const Block& source = *extent_at(world, from, size).block;
  const int copier = copier_of(world, into.owner, target, source);
  sim::Route route{sim::Mover::copy_engine};
  if (copier == no_gpu) {
    world.wires.stage(route, source.gpu, target.gpu);
  } else {
    world.wires.reach(route, copier, source.gpu, false);
    world.wires.reach(route, copier, target.gpu, true);
    const bool relayed = source.gpu == no_gpu && world.contexts.all.contains(source.owner) &&
                         world.gpu_of(source.owner) != copier;
    if (relayed) world.wires.relay(route);
  }
  sim::Operation operation = world.transfer(std::move(route), world.gpu_of(into.owner), {size});
  operation.effect = [&world, to, from, size, copier] {
    std::vector<std::byte> scratch;
    const auto data = world.memory.read(extent_in_use(world, from, size), copier, scratch);
    world.memory.write(extent_in_use(world, to, size), copier, [&](std::span<std::byte> place) {
      std::memmove(place.data(), data.data(), size);
    });
  };
  world.submit(into, std::move(operation));
  return 0;
}

sim::Operation pageable_copy(World& world, Address device, std::size_t size, bool outward) {
  const int gpu = extent_at(world, device, size).block->gpu;
  require(gpu != no_gpu, error::invalid_value);
  sim::Route route{sim::Mover::copy_engine};
  world.wires.reach(route, gpu, gpu, !outward);
  world.wires.reach(route, gpu, no_gpu, outward);
  route.limit = route.limit * pageable_pace;
  return world.transfer(std::move(route), gpu, {size});
}

}  // namespace

int mem_get_info(World& world, std::size_t* available, std::size_t* total) {
  const int gpu = world.gpu_of(world.current());
  give(available, world.memory.available(gpu).count);
  return give(total, world.memory.total().count);
}

int mem_alloc(World& world, Address* address, std::size_t size) {
  Context context = world.current();
  require(address != nullptr && size > 0, error::invalid_value);
  *address = adopt(world.memory.allocate(world.gpu_of(context), {size}), context, 0).address;
  return 0;
}

int mem_free(World& world, Address address) {
  return address == 0 ? 0 : release(world, address, Origin::device, "cuMemFree");
}

/// Nothing reads the descriptor, but its user must close it.
int mem_get_handle_for_address_range(World& world, void* handle, Address address, std::size_t size,
                                     int type, unsigned long long flags) {
  world.current();
  require(address != 0 && size > 0 && type == range_handle_dma_buf && flags == 0,
          error::invalid_value);
  require(!world.hardware.plan.gpu.graphics, error::not_supported);
  return give(static_cast<int*>(handle), open("/dev/null", O_RDONLY | O_CLOEXEC));
}

int mem_host_alloc(World& world, void** pointer, std::size_t size, unsigned flags) {
  Context context = world.current();
  require(pointer != nullptr && size > 0 && flags <= 0x7, error::invalid_value);
  *pointer = adopt(world.memory.allocate_pinned({size}), context, flags).data;
  return 0;
}

int mem_free_host(World& world, void* pointer) {
  return release(world, sim::address_of(pointer), Origin::pinned, "cuMemFreeHost");
}

int mem_host_register(World& world, void* pointer, std::size_t size, unsigned flags) {
  Context context = world.current();
  require(pointer != nullptr && size > 0 && flags <= 0xF, error::invalid_value);
  require(world.hardware.plan.host.kind != sim::HostKind::wsl2, error::not_supported);
  require(!world.memory.overlaps(sim::address_of(pointer), {size}),
          error::host_memory_already_registered);
  adopt(world.memory.pin(static_cast<std::byte*>(pointer), {size}), context, flags);
  return 0;
}

int mem_host_unregister(World& world, void* pointer) {
  return release(world, sim::address_of(pointer), Origin::registered, "cuMemHostUnregister");
}

int mem_host_get_device_pointer(World& world, Address* address, void* pointer, unsigned flags) {
  require(pinned_for(world, world.current(), pointer, 1) && flags == 0, error::invalid_value);
  const Block& block = *extent_at(world, sim::address_of(pointer), 1).block;
  require((block.host_flags & host_device_map) != 0, error::invalid_value);
  return give(address, sim::address_of(pointer));
}

int memcpy_h_to_d_async(World& world, Address to, const void* from, std::size_t size,
                        Stream stream) {
  world.current();
  const sim::StreamState& into = world.stream(stream);
  if (size == 0 || pinned_for(world, into.owner, from, size)) {
    return copy(world, to, sim::address_of(from), size, stream);
  }
  // Pageable memory is read before the call returns.
  sim::Operation operation = pageable_copy(world, to, size, false);
  const auto* const first = static_cast<const std::byte*>(from);
  operation.effect = [&world, to, data = std::vector(first, first + size)] {
    world.memory.write(extent_in_use(world, to, data.size()), no_gpu,
                       [&](auto place) { std::memcpy(place.data(), data.data(), data.size()); });
  };
  world.submit(into, std::move(operation));
  return 0;
}

int memcpy_d_to_h_async(World& world, void* to, Address from, std::size_t size, Stream stream) {
  world.current();
  const sim::StreamState& into = world.stream(stream);
  if (size == 0 || pinned_for(world, into.owner, to, size)) {
    return copy(world, sim::address_of(to), from, size, stream);
  }
  // A copy to pageable memory returns only when it is complete.
  sim::Operation operation = pageable_copy(world, from, size, true);
  operation.effect = [&world, to, from, size] {
    std::memcpy(to, extent_in_use(world, from, size).bytes().data(), size);
  };
  world.submit(into, std::move(operation));
  world.block_until(sim::Queue::drained(into.queue), "cuMemcpyDtoHAsync to pageable memory");
  return 0;
}

int memcpy_d_to_d_async(World& world, Address to, Address from, std::size_t size, Stream stream) {
  return copy(world, to, from, size, stream);
}

int memcpy_peer_async(World& world, Address to, Context to_context, Address from,
                      Context from_context, std::size_t size, Stream stream) {
  world.contexts.at(to_context);
  world.contexts.at(from_context);
  require(size == 0 || (extent_at(world, to, size).block->owner == to_context &&
                        extent_at(world, from, size).block->owner == from_context),
          error::invalid_value);
  return copy(world, to, from, size, stream);
}

int memset_d8_async(World& world, Address to, unsigned char value, std::size_t size,
                    Stream stream) {
  world.current();
  const sim::StreamState& into = world.stream(stream);
  if (size == 0) return 0;
  const Block& block = *extent_at(world, to, size).block;
  require(world.reaches(into.owner, block), error::invalid_value);
  const int gpu = world.gpu_of(into.owner);
  sim::Route route{sim::Mover::copy_engine};
  world.wires.reach(route, gpu, block.gpu, true);
  sim::Operation operation = world.transfer(std::move(route), gpu, {size});
  operation.effect = [&world, to, value, size, gpu] {
    world.memory.write(extent_in_use(world, to, size), gpu,
                       [&](auto place) { std::memset(place.data(), value, size); });
  };
  world.submit(into, std::move(operation));
  return 0;
}

}  // namespace gpuvet::cu::simulated
