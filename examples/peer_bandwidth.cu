// nvcc -arch=native -o peer_bandwidth peer_bandwidth.cu
//
// Times copies from one GPU to another, directly and through the host, and checks what arrives.
// Usage: peer_bandwidth [FROM TO] [both|direct|host] [CALL]
// FROM and TO are 0 and 1 unless given. With `0 0`, both buffers are on GPU 0.
// CALL makes the direct copy: cudaMemcpyPeerAsync, cudaMemcpyAsync, cudaMemcpyPeer or cudaMemcpy.

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "check.cuh"

constexpr size_t smallest = size_t{1} << 20;
constexpr size_t largest = size_t{1} << 30;

__device__ unsigned pattern(unsigned index, unsigned seed) { return index * 2654435761U + seed; }

__global__ void fill(unsigned* words, unsigned seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  words[i] = pattern(i, seed);
}

__device__ unsigned wrong_words;  // each GPU has its own

__global__ void verify(const unsigned* words, unsigned seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (words[i] != pattern(i, seed)) atomicAdd(&wrong_words, 1);
}

struct Buffer {
  explicit Buffer(int on_gpu) : gpu(on_gpu) {
    CHECK(cudaSetDevice(gpu));
    CHECK(cudaMalloc(&words, largest));
  }
  ~Buffer() { cudaFree(words); }

  int gpu;
  unsigned* words = nullptr;
};

void copy_directly(const std::string& call, const Buffer& to, const Buffer& from, size_t bytes) {
  if (call == "cudaMemcpyPeerAsync") {
    CHECK(cudaMemcpyPeerAsync(to.words, to.gpu, from.words, from.gpu, bytes));
  } else if (call == "cudaMemcpyAsync") {
    CHECK(cudaMemcpyAsync(to.words, from.words, bytes, cudaMemcpyDeviceToDevice));
  } else if (call == "cudaMemcpyPeer") {
    CHECK(cudaMemcpyPeer(to.words, to.gpu, from.words, from.gpu, bytes));
  } else {
    CHECK(cudaMemcpy(to.words, from.words, bytes, cudaMemcpyDeviceToDevice));
  }
}

// The second copy starts when the first has ended, so the data crosses PCIe twice in series.
void copy_through(void* host, const Buffer& to, const Buffer& from, size_t bytes) {
  CHECK(cudaMemcpy(host, from.words, bytes, cudaMemcpyDeviceToHost));
  CHECK(cudaSetDevice(to.gpu));
  CHECK(cudaMemcpy(to.words, host, bytes, cudaMemcpyHostToDevice));
  CHECK(cudaSetDevice(from.gpu));
}

struct Timing {
  float copy_ms = 0;  // between two events on the GPU
  float call_ms = 0;  // on the CPU, until the call returned
};

// Each copy carries new data, so that one which is lost shows.
template <class Copy>
Timing time_once(const Buffer& to, const Buffer& from, size_t bytes, Copy copy) {
  static unsigned seed = 0;
  const unsigned blocks = bytes / sizeof(unsigned) / 256;
  CHECK(cudaSetDevice(from.gpu));
  fill<<<blocks, 256>>>(from.words, ++seed);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());

  // Both events belong to the source GPU: CUDA gives no time between events of two GPUs.
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  Timing timing;
  CHECK(cudaEventRecord(start));
  const auto called = std::chrono::steady_clock::now();
  copy();
  const auto returned = std::chrono::steady_clock::now();
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));
  CHECK(cudaEventElapsedTime(&timing.copy_ms, start, stop));
  timing.call_ms = std::chrono::duration<float, std::milli>(returned - called).count();
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));

  unsigned wrong = 0;
  CHECK(cudaSetDevice(to.gpu));
  verify<<<blocks, 256>>>(to.words, seed);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpyFromSymbol(&wrong, wrong_words, sizeof wrong));
  if (wrong != 0) {
    printf("%u of %zu words arrived wrong.\n", wrong, bytes / sizeof(unsigned));
    exit(1);
  }
  return timing;
}

// The median of five copies. The first is often slow, since it sets things up.
template <class Copy>
Timing measure(const Buffer& to, const Buffer& from, size_t bytes, Copy copy) {
  std::vector<Timing> timings(5);
  for (Timing& timing : timings) timing = time_once(to, from, bytes, copy);
  std::sort(timings.begin(), timings.end(),
            [](Timing one, Timing other) { return one.copy_ms < other.copy_ms; });
  return timings[2];
}

void print_table(const Buffer& to, const Buffer& from, const std::string& call, bool direct,
                 bool through_host) {
  void* host = nullptr;  // pinned: ordinary memory would cost one more copy each way
  if (through_host) CHECK(cudaHostAlloc(&host, largest, cudaHostAllocPortable));

  printf("Size(MiB)%s%s%s\n", direct ? "  Direct(GB/s)" : "", through_host ? "  PCIe(GB/s)" : "",
         direct && through_host ? "  Speed-up" : "");
  Timing peer, staged;
  for (size_t bytes = smallest; bytes <= largest; bytes *= 2) {
    if (direct) peer = measure(to, from, bytes, [&] { copy_directly(call, to, from, bytes); });
    if (host) staged = measure(to, from, bytes, [&] { copy_through(host, to, from, bytes); });
    printf("%9zu", bytes >> 20);
    if (direct) printf("%14.1f", bytes / 1e6 / peer.copy_ms);
    if (host) printf("%12.1f", bytes / 1e6 / staged.copy_ms);
    if (direct && host) printf("%9.1fx", staged.copy_ms / peer.copy_ms);
    printf("\n");
  }
  if (direct) {
    printf("The largest direct copy took %.3f ms, and %s returned after %.3f ms.\n", peer.copy_ms,
           call.c_str(), peer.call_ms);
  }
  CHECK(cudaFreeHost(host));
}

// Access is one-way: it lets the current GPU reach the other's memory.
void set_peer_access(int gpu, int peer, bool enabled) {
  CHECK(cudaSetDevice(gpu));
  CHECK(enabled ? cudaDeviceEnablePeerAccess(peer, 0) : cudaDeviceDisablePeerAccess(peer));
}

struct Options {
  std::vector<int> gpus;
  std::string path = "both";
  std::string call = "cudaMemcpyPeerAsync";
};

Options read_options(const std::vector<std::string>& words) {
  Options options;
  bool understood = true;
  for (const std::string& word : words) {
    if (word == "both" || word == "direct" || word == "host") {
      options.path = word;
    } else if (word == "cudaMemcpyPeerAsync" || word == "cudaMemcpyAsync" ||
               word == "cudaMemcpyPeer" || word == "cudaMemcpy") {
      options.call = word;
    } else if (!word.empty() && word.size() < 4 &&
               word.find_first_not_of("0123456789") == std::string::npos) {
      options.gpus.push_back(std::stoi(word));
    } else {
      understood = false;
    }
  }
  if (understood && (options.gpus.empty() || options.gpus.size() == 2)) return options;
  fprintf(stderr,
          "Usage: peer_bandwidth [FROM TO] [both|direct|host] [CALL]\n"
          "CALL is cudaMemcpyPeerAsync, cudaMemcpyAsync, cudaMemcpyPeer or cudaMemcpy.\n");
  exit(2);
}

int main(int argc, char** argv) {
  const Options options = read_options({argv + 1, argv + argc});
  const int from = options.gpus.empty() ? 0 : options.gpus[0];
  const int to = options.gpus.empty() ? 1 : options.gpus[1];
  int gpus = 0;
  CHECK(cudaGetDeviceCount(&gpus));
  if (std::max(from, to) >= gpus) {
    fprintf(stderr, "There is no GPU %d. For two buffers on one GPU, run: peer_bandwidth 0 0\n",
            std::max(from, to));
    return 2;
  }
  for (int gpu = 0; gpu < gpus; ++gpu) {
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, gpu));
    if (gpu == from || gpu == to) printf("GPU %d: %s\n", gpu, properties.name);
  }

  // Without peer access, each of the four calls still works, but silently goes through the host.
  int forwards = 0, backwards = 0;
  if (from != to) {
    CHECK(cudaDeviceCanAccessPeer(&forwards, from, to));
    CHECK(cudaDeviceCanAccessPeer(&backwards, to, from));
  }
  const bool peers = forwards && backwards;
  const bool direct = options.path != "host" && (peers || from == to);
  printf("From GPU %d to GPU %d, %s\n", from, to,
         from == to ? "inside one GPU" : (peers ? "with peer access" : "without peer access"));
  if (options.path == "direct" && !direct) {
    fprintf(stderr, "There is no direct path between these GPUs.\n");
    return 1;
  }

  if (peers) set_peer_access(from, to, true);
  if (peers) set_peer_access(to, from, true);
  print_table(Buffer(to), Buffer(from), options.call, direct, options.path != "direct");
  if (peers) set_peer_access(from, to, false);
  if (peers) set_peer_access(to, from, false);
  printf("Every word arrived.\n");
}
