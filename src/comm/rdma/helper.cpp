#include "comm/rdma/helper.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "comm/rdma/verbs/verbs_port.hpp"
#include "driver/devices.hpp"
#include "model/values/text.hpp"

namespace gpuvet::rdma {

Service::Service(driver::Platform& platform, OpenPort open_port)
    : platform_(platform),
      ports_(*platform.host, std::move(open_port), std::bind_front(&Service::context_for, this)) {}

measure::GpuContext& Service::context_for(const RdmaPort& port) {
  static constexpr std::array used{kernels::FillArgs::kernel, kernels::VerifyArgs::kernel};
  OwnGpu& gpu = gpus_[port.uuid];
  if (!gpu.context) {
    gpu.facts = {.index = port.gpu.value_or(0), .uuid = port.uuid};
    // The results of checking a buffer come back through pinned memory.
    gpu.context.emplace(platform_, gpu.facts, measure::GpuContext::Limits{mib(16), false}, used,
                        abandoned_);
  }
  gpu.context->set_deadline(timeout_);
  return *gpu.context;
}

std::string Service::operator()(std::string_view order) {
  const Order decoded = decode_order(order);
  if (decoded.verb == Verb::open) timeout_ = decoded.timeout;
  try {
    return encode(ports_.execute(decoded));
  } catch (const driver::CallError& error) {
    throw process::HelperError(driver::failure_from(platform_.cuda, error));
  } catch (const measure::Hang& hang) {
    throw process::HelperError(
        {.kind = FailureKind::hang,
         .message = fmt::format("GPU {} never finished its work", hang.gpu)});
  }
}

void serve_as_helper(driver::Platform platform) {
  prctl(PR_SET_NAME, "gpuvet-rdma");
  Service service(platform, verbs_ports(*platform.host));
  process::serve(std::ref(service));
  _exit(0);  // the kernel releases everything sooner
}

/// Its user kills and destroys it as any helper, which leaves the process as it is.
class KeptHelper::Borrowed final : public process::Helper {
 public:
  explicit Borrowed(KeptHelper& kept) : kept_(kept) {}

  void send(const std::string& request) override {
    kept_.idle_ = false;
    kept_.helper_->send(request);
  }

  std::optional<std::string> poll() override {
    std::optional<std::string> reply = kept_.helper_->poll();
    if (reply) kept_.idle_ = !process::failure_in(*reply);
    return reply;
  }

 private:
  KeptHelper& kept_;
};

std::unique_ptr<process::Helper> KeptHelper::borrow() {
  if (!helper_ || !idle_) {
    process::Launch launch{
        "/proc/self/exe", {"gpuvet", std::string(helper_argument)}, process::current_environment()};
    launch.environment.emplace("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    const auto last_line = [](std::string_view output) {
      return std::string(split(trim(output), '\n').back());
    };
    stop();
    helper_ = process::start_helper(std::move(launch), last_line);
    idle_ = true;
  }
  return std::make_unique<Borrowed>(*this);
}

}  // namespace gpuvet::rdma
