// Does what its arguments say, in order, with the public API. Each is VERB or VERB=VALUE.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <gpuvet/gpuvet.hpp>
#include <thread>

// Programs that are already built hold these sizes.
static_assert(sizeof(gpuvet::Options) == 216 && sizeof(gpuvet::Report) == 152);
static_assert(sizeof(gpuvet::Finding) == 160 && sizeof(gpuvet::Measurement) == 144);
static_assert(sizeof(gpuvet::Skipped) == 64);

namespace {

void print(const std::string& text) { std::fputs(text.c_str(), stdout); }

void print_fields(const gpuvet::Report& report) {
  const auto end_with = [](const std::vector<int>& gpus) {
    for (const int gpu : gpus) std::printf("\t%d", gpu);
    print("\n");
  };
  std::printf("report\t%d\t%d\t%d\t%s\n", static_cast<int>(report.verdict), report.ok(),
              report.simulated, report.summary.c_str());
  for (const gpuvet::Finding& each : report.findings) {
    std::printf("finding\t%s\t%d\t%s\t%s\t%s", each.code.c_str(), static_cast<int>(each.severity),
                each.evidence.c_str(), each.cause.c_str(), each.fix.c_str());
    end_with(each.gpus);
  }
  for (const gpuvet::Measurement& each : report.measurements) {
    std::printf("measurement\t%s\t%g\t%s\t%g\t%s", each.metric.c_str(), each.value,
                each.unit.c_str(), each.expected.value_or(-1), each.status.c_str());
    end_with(each.gpus);
  }
  for (const gpuvet::Skipped& each : report.skipped) {
    print("skipped\t" + each.check + '\t' + each.reason + '\n');
  }
}

void print_signals() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    for (const char* const name : {"SigBlk", "SigIgn", "SigCgt"}) {
      if (line.rfind(name, 0) == 0) print(line + '\n');
    }
  }
}

/// A timer, such as a profiler's, that makes every slow call fail with EINTR.
void interrupt_often() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 1000}, {0, 1000}};
  setitimer(ITIMER_REAL, &often, nullptr);
}

void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

template <class... Arguments>
void call_cuda(const char* name, Arguments... arguments) {
  void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  if (function == nullptr || reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0) {
    throw gpuvet::Error(std::string(name) + " failed");
  }
}

/// Checks while this process has a context on GPU 0, and data in it that must survive.
gpuvet::Report check_beside_cuda(const gpuvet::Options& options, std::size_t mebibytes) {
  constexpr unsigned mark = 0x5EED1234;
  std::vector<unsigned> words(mebibytes << 18U);
  void* context = nullptr;
  void* memory = nullptr;
  call_cuda("cuInit", 0U);
  call_cuda("cuDevicePrimaryCtxRetain", &context, 0);
  call_cuda("cuCtxSetCurrent", context);
  call_cuda("cuMemAlloc_v2", &memory, mebibytes << 20U);
  call_cuda("cuMemsetD32_v2", memory, mark, words.size());
  call_cuda("cuCtxSynchronize");
  gpuvet::Report report = gpuvet::check(options);
  call_cuda("cuMemcpyDtoH_v2", words.data(), memory, mebibytes << 20U);
  if (!std::all_of(words.begin(), words.end(), [](unsigned word) { return word == mark; })) {
    throw gpuvet::Error("the caller's data has changed");
  }
  return report;
}

/// Each thread plants its fault in another GPU, so a mix-up of their outputs shows.
void check_in_threads(const gpuvet::Options& options) {
  std::vector<gpuvet::Report> reports(4);
  std::vector<std::thread> threads;
  for (std::size_t gpu = 0; gpu < reports.size(); ++gpu) {
    threads.emplace_back([&reports, gpu, own = options]() mutable {
      own.faults = {"wrong-sum:gpu=" + std::to_string(gpu)};
      reports[gpu] = gpuvet::check(own);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const gpuvet::Report& report : reports)
    std::printf("%d\n", report.findings.at(0).gpus.at(0));
}

void perform(const std::string& verb, const std::string& value, gpuvet::Options& options,
             gpuvet::Report& report) {
  if (verb == "quick") options.level = gpuvet::Level::quick;
  if (verb == "only") options.only.push_back(value);
  if (verb == "skip") options.skip.push_back(value);
  if (verb == "device") options.devices.push_back(value);
  if (verb == "expect-gpus") options.expect_gpus = std::stoi(value);
  if (verb == "time-limit") options.time_limit = std::chrono::milliseconds(std::stoi(value));
  if (verb == "simulate") options.simulate = value;
  if (verb == "fault") options.faults.push_back(value);
  if (verb == "argument") options.arguments.push_back(value);
  if (verb == "nul") options.arguments.emplace_back("--strict\0x", 10);
  if (verb == "program") options.program = value;

  if (verb == "ignore-children") std::signal(SIGCHLD, SIG_IGN);
  if (verb == "block-signals") block_signals();
  if (verb == "interrupt") interrupt_often();
  if (verb == "close") close(std::stoi(value));
  if (verb == "open") dup2(open("/dev/null", O_RDONLY), std::stoi(value));
  if (verb == "enter" && chdir(value.c_str()) != 0) std::perror("chdir");

  if (verb == "check") report = gpuvet::check(options);
  if (verb == "check-beside") report = check_beside_cuda(options, std::stoul(value));
  if (verb == "threads") check_in_threads(options);
  if (verb == "parse") report = gpuvet::parse_report(value);
  if (verb == "save") gpuvet::save(report, value);
  if (verb == "render")
    print(gpuvet::render(report, static_cast<gpuvet::Format>(std::stoi(value))));
  if (verb == "where") print(gpuvet::installed_program());
  if (verb == "fields") print_fields(report);
  if (verb == "signals") print_signals();
}

}  // namespace

int main(int count, char** words) {
  gpuvet::Options options;
  gpuvet::Report report;
  try {
    for (int i = 1; i < count; ++i) {
      const std::string word = words[i];
      const std::size_t equals = word.find('=');
      perform(word.substr(0, equals), word.substr(equals + 1), options, report);
    }
  } catch (const gpuvet::Error& error) {
    print(std::string("Error: ") + error.what());
    return 2;
  }
}
