#include "sim/ranks.hpp"

#include <fmt/format.h>

#include <csignal>

#include "model/values/names.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"
#include "sim/faults.hpp"

namespace gpuvet::sim {

std::vector<std::string> faults_of_rank(const std::vector<std::string>& specs,
                                        std::optional<int> rank, int ranks) {
  constexpr std::string_view lead = "rank=";
  std::vector<std::string> own;
  for (const std::string& spec : specs) {
    if (!lower_case(spec).starts_with(lead)) {
      own.push_back(spec);
      continue;
    }
    const auto refuse = [&](const std::string& why) {
      throw UsageError(fmt::format("fault '{}': {}", spec, why));
    };
    const std::size_t slash = spec.find('/');
    const std::vector<int> chosen =
        parse_compact_list(spec.substr(lead.size(), slash - lead.size()));
    if (slash == std::string::npos || chosen.empty())
      refuse("write rank=R/FAULT, as in rank=3/ecc:gpu=0");
    if (!rank) refuse("ranks exist only under mpirun or srun");
    const int last = *std::max_element(chosen.begin(), chosen.end());
    if (last >= ranks)
      refuse(fmt::format("there is no rank {}; the job has {}", last,
                         counted(static_cast<std::size_t>(ranks), "rank")));
    if (has(chosen, *rank)) own.push_back(spec.substr(slash + 1));
  }
  return own;
}

void validate(const Options& options, RunScope scope, bool own_adapters) {
  validate(options);
  for (const Fault& fault : parse_faults(options.faults)) {
    if (fault.name == "freeze" && scope == RunScope::one_node)
      throw UsageError(fmt::format("fault '{}': it stops a rank of gpuvet-mpi", fault.spec));
    const bool of_network = fault.name.starts_with("net-") && fault.name != "net-no-gpudirect";
    if (of_network && scope != RunScope::across && !own_adapters)
      throw UsageError(fmt::format("fault '{}': only --across uses the network", fault.spec));
  }
}

void freeze_if_planted(const Options& options) {
  for (const Fault& fault : parse_faults(options.faults)) {
    if (fault.name == "freeze") raise(SIGSTOP);
  }
}

}  // namespace gpuvet::sim
