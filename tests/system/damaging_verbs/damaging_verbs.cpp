// Preloaded into gpuvet, it flips a bit in the buffer of the adapter that DAMAGED_ADAPTER names,
// each time that a transfer has completed there. gpuvet finds libibverbs' functions through dlsym.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cstdlib>
#include <cstring>

namespace {

decltype(&ibv_reg_mr_iova2) honest_register;
decltype(ibv_context_ops::poll_cq) honest_poll;
unsigned char* last_byte;

int poll_and_damage(ibv_cq* queue, int most, ibv_wc* done) {
  const int count = honest_poll(queue, most, done);
  if (count > 0) *last_byte ^= 0x10;
  return count;
}

ibv_mr* register_and_watch(ibv_pd* domain, void* start, size_t size, uint64_t iova,
                           unsigned access) {
  if (std::strcmp(domain->context->device->name, std::getenv("DAMAGED_ADAPTER")) == 0) {
    last_byte = static_cast<unsigned char*>(start) + size - 1;
    honest_poll = domain->context->ops.poll_cq;
    domain->context->ops.poll_cq = poll_and_damage;
  }
  return honest_register(domain, start, size, iova, access);
}

}  // namespace

extern "C" void* dlsym(void* library, const char* name) noexcept {
  static const auto honest =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  void* const found = honest(library, name);
  if (std::strcmp(name, "ibv_reg_mr_iova2") != 0) return found;
  honest_register = reinterpret_cast<decltype(honest_register)>(found);
  return reinterpret_cast<void*>(register_and_watch);
}
