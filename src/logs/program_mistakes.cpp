// What a beginner's mistakes make the compiler, the linker, compute-sanitizer and mpirun say.
// docs/lessons/mistakes.md lists them, with those that are CUDA's or NVSHMEM's own errors.

#include "logs/known_errors.hpp"

namespace gpuvet::logs {
namespace {

constexpr KnownError mistake(std::string_view spellings, std::string_view cause,
                             std::string_view fix, Code code = Code::program_error) {
  return {.spellings = spellings, .code = code, .cause = cause, .fix = fix};
}

constexpr std::string_view link_nvshmem =
    "link with `-L$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device`.";

constexpr std::array mistake_table{
    mistake("nvcc: command not found|nvcc: not found|nvcc' not found|command not found: nvcc",
            "The CUDA toolkit is not installed, or its programs are not on the path. The driver "
            "does not include it.",
            "install the toolkit, and add /usr/local/cuda/bin to PATH.", Code::unsupported),
    mistake(
        "Unsupported gpu architecture",
        "This toolkit cannot compile for that architecture, which is too old or too new for it.",
        "use -arch=native. A GPU older than Turing needs CUDA 12 or earlier, and a new one a "
        "newer toolkit."),
    mistake("__global__' does not name a type|__global__’ does not name a type",
            "A kernel is in a file that was compiled as plain C++.",
            "name the file .cu, and compile it with nvcc."),
    mistake("a host function call cannot be configured",
            "A function was launched with <<< >>>, but it is not a kernel.",
            "declare it __global__."),
    mistake("a __global__ function must have a void return type",
            "A kernel cannot return a value, since its launch returns before it runs.",
            "return void, and write the result through a pointer to device memory."),
    mistake("nvshmem.h: No such file|nvshmemx.h: No such file|nvshmem.h' file not found",
            "The compiler cannot find NVSHMEM's headers, which are not part of the CUDA toolkit.",
            "install NVSHMEM (`pip install nvidia-nvshmem-cu13`), and add "
            "-I$NVSHMEM_HOME/include."),
    mistake("?expected declaration specifiers",
            "A header of CUDA or NVSHMEM was compiled as C, which nvcc does with a .c file.",
            "name the file .cu."),
    mistake("cannot find -lnvshmem|cannot find -lnvshmem_host|cannot find -lnvshmem_device|cannot "
            "find -l:libnvshmem_host",
            "The linker has no library of that name. NVSHMEM 3 has one for the host and one for "
            "the device, and pip's package holds the first only under its full name.",
            link_nvshmem),
    mistake("undefined reference to 'nvshmem*|undefined reference to `nvshmem*",
            "One of NVSHMEM's two libraries is not linked.", link_nvshmem),
    mistake("Unresolved extern function",
            "A kernel calls device code in another file or library, such as NVSHMEM's, and was not "
            "compiled as relocatable device code.",
            "add -rdc=true."),

    mistake("?Segmentation fault",
            "The CPU touched memory that it cannot reach. In a CUDA program that is most often a "
            "pointer from cudaMalloc or nvshmem_malloc, or a put or get on memory that is not "
            "symmetric.",
            "reach device memory with cudaMemcpy or a kernel, and put to and get from only "
            "nvshmem_malloc memory."),
    mistake("Invalid __global__ read|Invalid __global__ write",
            "A kernel reached outside its allocation. Often the grid was rounded up, and the spare "
            "threads do not stop.",
            "test the index against the length. With -lineinfo, compute-sanitizer names the line."),
    mistake("Uninitialized __global__ memory read",
            "A kernel read device memory that nothing had written. cudaMalloc does not clear it.",
            "copy to it or call cudaMemset first."),
    mistake("?Leaked #", "Device memory was allocated and never freed.",
            "call cudaFree for each allocation."),
    mistake("cuda-memcheck: command not found", "CUDA 12 removed cuda-memcheck.",
            "run compute-sanitizer in its place.", Code::unsupported),

    mistake("mpirun: command not found|mpirun: not found|mpirun' not found|command not found: "
            "mpirun",
            "No MPI is installed. It comes with neither CUDA nor NVSHMEM.",
            "on Debian or Ubuntu, run `sudo apt install openmpi-bin libopenmpi-dev`.",
            Code::unsupported),
    mistake("mpirun has detected an attempt to run as root", "Open MPI refuses to run as root.",
            "run as another user, or add --allow-run-as-root.", Code::unsupported),
    mistake("There are not enough slots available",
            "mpirun was asked for more processes than the machine has cores.",
            "ask for fewer, or add --oversubscribe.", Code::unsupported),
    KnownError{.spellings = "PE 0 of 1",
               .cause =
                   "If mpirun started several processes, NVSHMEM did not notice, and each runs "
                   "alone. Without mpirun this line is normal.",
               .fix = "set NVSHMEM_BOOTSTRAP=MPI.",
               .only_when_repeated = true},
    mistake("?PE 0 received 0|?PE 1 received 0",
            "The PE may have read its memory before the other PE's put had landed.",
            "call nvshmem_barrier_all between the put and the read."),
};

}  // namespace

std::span<const KnownError> program_mistakes() { return mistake_table; }

}  // namespace gpuvet::logs
