#include "model/observations.hpp"

namespace gpuvet {

std::string variant_label(const Measurement& figure) {
  if (check_of(figure.metric) == Check::rdma && !figure.nics.empty())
    return figure.nics.front() + (figure.variant == Variant::host_memory ? ", host memory" : "");
  if (figure.pageable) return "pageable";
  if (figure.scope) return "from a " + std::string(name_of(*figure.scope));
  return std::string(name_of(figure.variant));
}

void Observations::append(const Observations& more) {
  const auto extend = [](auto& list, const auto& extra) {
    list.insert(list.end(), extra.begin(), extra.end());
  };
  extend(measurements, more.measurements);
  extend(proofs, more.proofs);
  extend(signatures, more.signatures);
  extend(defects, more.defects);
  extend(failures, more.failures);
  extend(log_events, more.log_events);
  extend(states, more.states);
  extend(host_states, more.host_states);
  extend(skipped, more.skipped);
  extend(greetings, more.greetings);
  extend(sums, more.sums);
  extend(pe_greetings, more.pe_greetings);
  extend(nccl, more.nccl);
  extend(fabric_ports, more.fabric_ports);
  for (const std::string& note : more.notes) {
    if (!has(notes, note)) notes.push_back(note);
  }
}

}  // namespace gpuvet
