#pragma once

// One binary runs on any x86-64, so the loader picks the widest vectors that the CPU has.
#if defined(__x86_64__) && !defined(__clang__)
#define GPUVET_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default"), flatten))
#else
#define GPUVET_VECTORISED
#endif
