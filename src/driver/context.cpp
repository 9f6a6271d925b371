#include "driver/context.hpp"

#include <sys/mman.h>

#include <span>

#include "kernels/host_threads.hpp"
#include "model/embedded.hpp"

namespace gpuvet::driver {
namespace {

/// Most of the time of pinning goes into zeroing fresh pages, which the driver does on one thread.
void fault_in(std::span<std::uint32_t> words) {
  constexpr std::size_t page_words = 1024;
  kernels::share_out(words.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; at += page_words) words[at] = 0;
  });
}

}  // namespace

Context::Context(Platform& platform, cu::Device device, int gpu, const std::atomic<bool>& abandoned)
    : cuda_(platform.cuda), gpu_(gpu), abandoned_(abandoned) {
  cuda_.ctx_create(&handle_, cu::context_map_host, device).check(gpu_);
  int shared = 0;
  if (cuda_.device_get_attribute(&shared, cu::attribute::uses_host_page_tables, device).ok())
    registering_pins_ = shared == 0;
}

Context::~Context() {
  // The process is about to end, and that releases whatever this cannot.
  if (!abandoned_) static_cast<void>(cuda_.ctx_destroy(handle_));
}

const cu::Table& Context::enter(Here where) const {
  cuda_.ctx_set_current(handle_).check(gpu_, where);
  return cuda_;
}

template <class Handle, class Release>
Owned<Handle> Context::own(Handle handle, const Release& release, Here where) {
  return {handle, [this, handle, &release, where] {
            if (abandoned_) return;
            Result result = cuda_.ctx_set_current(handle_);
            if (result.ok()) result = release(handle);
            if (!result.ok() && !failed_release_) failed_release_.emplace(result, gpu_, where);
          }};
}

void Context::check_releases() {
  if (const auto error = std::exchange(failed_release_, std::nullopt)) throw CallError(*error);
}

Owned<cu::Stream> Context::make_stream() {
  cu::Stream stream = nullptr;
  enter().stream_create(&stream, cu::stream_non_blocking).check(gpu_);
  return own(stream, cuda_.stream_destroy);
}

Owned<cu::Event> Context::make_event(unsigned flags) {
  cu::Event event = nullptr;
  enter().event_create(&event, flags).check(gpu_);
  return own(event, cuda_.event_destroy);
}

Owned<cu::Module> Context::load_kernels() {
  cu::Module module = nullptr;
  Result result{cu::error::no_binary_for_gpu, cuda_.module_load_data.symbol};
  for (const EmbeddedFile& image : kernel_images()) {
    result = enter().module_load_data(&module, image.bytes.data());
    const bool wrong_image = result.code == cu::error::no_binary_for_gpu ||
                             result.code == cu::error::invalid_image ||
                             result.code == cu::error::invalid_source;
    if (!wrong_image) break;
  }
  result.check(gpu_);
  return own(module, cuda_.module_unload);
}

Owned<cu::Address> Context::allocate(Bytes size) {
  cu::Address address = 0;
  const Result result = enter().mem_alloc(&address, size.count);
  if (result.code == cu::error::out_of_memory) return {};
  result.check(gpu_);
  return own(address, cuda_.mem_free);
}

Owned<void*> Context::register_huge_pages(Bytes size) {
  constexpr Bytes page = mib(2);
  const std::size_t length = (size + page).count;
  void* const mapping =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return {};
  auto pages = std::make_shared<Owned<void*>>(mapping, [this, mapping, length] {
    if (!abandoned_) munmap(mapping, length);
  });
  void* start = mapping;
  std::size_t room = length;
  std::align(page.count, size.count, start, room);
  madvise(start, size.count, MADV_HUGEPAGE);  // only advice: small pages work too
  fault_in({static_cast<std::uint32_t*>(start), size.count / sizeof(std::uint32_t)});
  // WSL2 and confidential machines refuse this, and the caller then asks the driver for memory.
  if (!enter().mem_host_register(start, size.count, cu::host_portable | cu::host_device_map).ok()) {
    return {};
  }
  auto registration = std::make_shared<Owned<void*>>(own(start, cuda_.mem_host_unregister));
  return {start, [registration, pages]() mutable {
            registration.reset();
            pages.reset();
          }};
}

Owned<void*> Context::pin(Bytes size, bool huge_pages) {
  if (huge_pages && registering_pins_) {
    if (Owned<void*> registered = register_huge_pages(size)) return registered;
  }
  void* memory = nullptr;
  const Result result =
      enter().mem_host_alloc(&memory, size.count, cu::host_portable | cu::host_device_map);
  if (result.code == cu::error::out_of_memory) return {};
  result.check(gpu_);
  return own(memory, cuda_.mem_free_host);
}

Owned<cu::Context> Context::enable_access_to(const Context& peer) {
  const Result result = enter().ctx_enable_peer_access(peer.handle_, 0);
  if (result.code != cu::error::peer_access_already_enabled) result.check(gpu_);
  return own(peer.handle_, cuda_.ctx_disable_peer_access);
}

Bytes Context::free_memory() const {
  std::size_t free = 0;
  std::size_t total = 0;
  enter().mem_get_info(&free, &total).check(gpu_);
  return {free};
}

}  // namespace gpuvet::driver
