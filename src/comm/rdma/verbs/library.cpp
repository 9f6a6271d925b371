#include "comm/rdma/verbs/library.hpp"

#include <dlfcn.h>
#include <sys/resource.h>

#include "comm/rdma/port.hpp"

namespace gpuvet::rdma {
namespace {

/// Registered memory counts as locked, and the soft limit is often lower than it has to be.
void allow_all_locked_memory() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
}

Verbs load_verbs() {
  void* const library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw CannotSetUp(
        "libibverbs is not installed; install rdma-core, or libibverbs1 and ibverbs-providers");
  Verbs table;
#define GPUVET_LOAD(name) \
  (table.name = reinterpret_cast<decltype(table.name)>(dlsym(library, "ibv_" #name)))
#define GPUVET_REQUIRE(name) whole = GPUVET_LOAD(name) != nullptr && whole;
  GPUVET_LOAD(reg_dmabuf_mr);
  bool whole = true;
  GPUVET_VERBS_CALLS(GPUVET_REQUIRE)
#undef GPUVET_REQUIRE
#undef GPUVET_LOAD
  if (!whole) throw CannotSetUp("libibverbs is too old; install rdma-core 28 or later");
  allow_all_locked_memory();
  return table;
}

}  // namespace

const Verbs& verbs() {
  static const Verbs table = load_verbs();
  return table;
}

}  // namespace gpuvet::rdma
