#pragma once

// libibverbs, loaded at run time so that gpuvet starts on a machine without it. Posting and polling
// are not here, because the header has them inline.

#include <infiniband/verbs.h>

namespace gpuvet::rdma {

// clang-format off
#define GPUVET_VERBS_CALLS(X) \
  X(get_device_list) X(free_device_list) X(open_device) X(close_device) X(query_port) X(query_gid) \
  X(alloc_pd) X(dealloc_pd) X(reg_mr_iova2) X(dereg_mr) X(create_cq) X(destroy_cq) \
  X(create_qp) X(modify_qp) X(destroy_qp)
// clang-format on

struct Verbs {
#define GPUVET_ENTRY(name) decltype(&ibv_##name) name = nullptr;  // NOLINT(*-macro-parentheses)
  GPUVET_VERBS_CALLS(GPUVET_ENTRY)
  GPUVET_ENTRY(reg_dmabuf_mr)  // null before rdma-core 34
#undef GPUVET_ENTRY
};

/// Throws CannotSetUp.
const Verbs& verbs();

}  // namespace gpuvet::rdma
