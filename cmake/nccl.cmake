# NCCL is loaded at run time, and never linked. When `make` has brought NVIDIA's wheel, the build
# folder gets a link to it. An installed gpuvet has no such link.

string(REGEX MATCH "^[0-9]+" nccl_cuda "${GPUVET_CUDA_VERSION}")
file(STRINGS scripts/wheels.txt nccl_pin REGEX "^nccl${nccl_cuda} ")
string(REGEX MATCH "nvidia.*" nccl_pin "${nccl_pin}")
target_compile_definitions(gpuvet_comm PRIVATE GPUVET_NCCL_PACKAGE="${nccl_pin}")

# The wheel suits the driver, which can be newer than the compiler.
set(nccl_wheel "")
foreach(major IN ITEMS 11 12 13)
  if(GPUVET_WHEELS_nccl${major})
    set(nccl_wheel "${GPUVET_WHEELS_nccl${major}}/nvidia/nccl")
  endif()
endforeach()
if(nccl_wheel)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpuvet")
  file(CREATE_LINK "${nccl_wheel}/lib" "${PROJECT_BINARY_DIR}/lib/gpuvet/nccl" SYMBOLIC)
endif()
