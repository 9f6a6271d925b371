// Ports that gave wrong data or an error when they sent to themselves, or could not reach GPU
// memory. A port that went wrong with GPU memory has also run on host memory, and that run names no
// GPU.

#include "judge/errors.hpp"
#include "judge/ports.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"
#include "model/rdma.hpp"

namespace gpuvet::judge {
namespace {

bool works_on_host_memory(const Inquiry& inquiry, const std::vector<std::string>& port) {
  return std::ranges::any_of(inquiry.seen().measurements, [&](const Measurement& figure) {
    return is_own_rdma(figure) && figure.nics == port && figure.gpus.empty();
  });
}

/// Whether another port of its model did what this one could not, which shows that the set-up is
/// right.
bool has_working_sibling(const Inquiry& inquiry, const Nic& port, bool on_gpu) {
  return std::ranges::any_of(inquiry.seen().measurements, [&](const Measurement& figure) {
    const Nic* other = is_own_rdma(figure) && !figure.nics.empty()
                           ? find_port(inquiry.machine(), figure.nics.front())
                           : nullptr;
    return other != nullptr && other != &port && other->model == port.model &&
           (!on_gpu || (!figure.gpus.empty() && figure.variant != Variant::host_memory));
  });
}

std::string state_memory(const Inquiry& inquiry, const std::vector<int>& gpus,
                         const std::vector<std::string>& port) {
  if (gpus.empty()) return {};
  return fmt::format(" That was with the memory of {}. With host memory it {}.", name_gpus(gpus),
                     works_on_host_memory(inquiry, port) ? "works" : "does not work either");
}

void report_wrong_rdma(Inquiry& inquiry) {
  std::set<std::vector<std::string>> told;
  for (const Defect& defect : inquiry.seen().defects) {
    if (defect.check != Check::rdma || !told.insert(defect.nics).second) continue;
    const bool only_on_gpu = works_on_host_memory(inquiry, defect.nics);
    if (defect.bad_memory ||
        (only_on_gpu && inquiry.explained(Code::rdma_data_corrupt, defect.gpus, Severity::fail)))
      continue;
    inquiry.add(Code::rdma_data_corrupt,
                with_causes({.severity = Severity::fail,
                             .evidence = state_defect(defect) +
                                         state_memory(inquiry, defect.gpus, defect.nics),
                             .nics = defect.nics},
                            {only_on_gpu ? advice("gpudirect-corrupts", Confidence::likely)
                                         : advice("adapter-corrupts", Confidence::likely)}));
  }
}

void report_failed_port(Inquiry& inquiry, const Failure& failure) {
  const Nic* port = find_port(inquiry.machine(), failure.nics.front());
  if (port == nullptr || inquiry.found_on_port(Code::nic_down, port->name) ||
      inquiry.found_on_port(Code::rdma_failed, port->name) ||
      inquiry.found_on_port(Code::rdma_data_corrupt, port->name) ||
      inquiry.explained(Code::rdma_failed, failure.gpus))
    return;
  const bool only_on_gpu = works_on_host_memory(inquiry, failure.nics);
  // A job sends through a port for storage only by mistake, and uses GPUDirect only beside a GPU.
  const bool jobs_meet_it = only_on_gpu ? is_beside_a_gpu(inquiry.machine(), *port)
                                        : !is_storage_port(inquiry.machine(), *port);
  const bool fails = jobs_meet_it && has_working_sibling(inquiry, *port, only_on_gpu);
  Finding finding =
      with_causes({.severity = fails ? Severity::fail : Severity::warn,
                   .evidence = fmt::format("In the step '{}' to itself, it met {}.{}", failure.step,
                                           quote(failure.message),
                                           state_memory(inquiry, failure.gpus, failure.nics)),
                   .nics = failure.nics},
                  {only_on_gpu ? advice("gpudirect-blocked", Confidence::likely)
                               : advice("adapter-cannot-send")});
  if (!only_on_gpu) add_meaning_of_status(finding, failure);
  inquiry.add(Code::rdma_failed, std::move(finding));
}

/// The ports that were to use a GPU's memory, and had to use the host's.
void report_missing_gpu_direct(Inquiry& inquiry) {
  constexpr double least_fabric_gbps = 100;
  Finding finding;
  for (const Measurement& figure : inquiry.seen().measurements) {
    if (!is_own_rdma(figure) || figure.variant != Variant::host_memory || figure.gpus.empty() ||
        figure.nics.empty() || has(finding.nics, figure.nics.front()))
      continue;
    finding.nics.push_back(figure.nics.front());
    // GeForce cards never have it, and a slower port is not there to join GPUs.
    const Nic* port = find_port(inquiry.machine(), figure.nics.front());
    const Gpu* gpu = inquiry.machine().find(figure.gpus.front());
    if (port != nullptr && port->rate_gbps >= least_fabric_gbps && gpu != nullptr &&
        !contains(gpu->name, "GeForce"))
      finding.severity = Severity::warn;
  }
  if (finding.nics.empty() || inquiry.found(Code::no_gpu_direct)) return;
  finding.evidence = fmt::format(
      "GPU memory could not be registered with {}, by dma-buf or by nvidia-peermem, so the test "
      "used host memory.",
      counted(finding.nics.size(), "port"));
  inquiry.add(Code::no_gpu_direct,
              with_causes(std::move(finding), {advice("no-gpudirect", Confidence::likely)}));
}

}  // namespace

void find_loopback_faults(Inquiry& inquiry) {
  report_wrong_rdma(inquiry);
  for (const Failure& failure : inquiry.seen().failures) {
    if (struck_a_port(failure)) {
      report_failed_port(inquiry, failure);
    } else if (is_of_an_adapter(failure)) {
      inquiry.add_obstacle(Code::rdma_failed, with_causes({.evidence = state_failure(failure)},
                                                          {advice("verbs-call-stopped")}));
    }
  }
  report_missing_gpu_direct(inquiry);
}

}  // namespace gpuvet::judge
