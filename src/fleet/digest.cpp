#include "fleet/digest.hpp"

#include <cmath>
#include <mutex>
#include <set>

#include "fleet/rules.hpp"
#include "model/topology.hpp"
#include "model/values/statistics.hpp"

namespace gpuvet::fleet {
namespace {

bool is_comparable(const Measurement& figure, const std::vector<int>& busy) {
  const auto is_busy_gpu = [&](int gpu) { return has(busy, gpu); };
  const MetricRow& row = row_of(figure.metric);
  // The judge only shows these for want of a rate to expect, but similar machines agree on them.
  const bool steady = row.sweeps || (is_known(row.id) && row.unit == teraflops);
  // The spread of RDMA's rates among healthy nodes is not known, so only the node itself judges
  // them.
  return (steady || figure.status != Status::info) && !is_own_rdma(figure) &&
         (row.unit == gigabytes_a_second || row.unit == teraflops) && !figure.all_at_once &&
         !figure.undersized && std::isfinite(figure.value) && figure.value >= 0 &&
         std::none_of(figure.gpus.begin(), figure.gpus.end(), is_busy_gpu);
}

RateKind kind_of(const Measurement& figure, const Report& report) {
  const bool sweep = row_of(figure.metric).sweeps;
  return {series_of(figure), sweep ? Bytes{} : figure.bytes,
          sweep ? std::optional(report.request.level) : std::nullopt,
          figure.gpus.size() == 2 && figure.gpus[0] == figure.gpus[1]};
}

/// Similar nodes take the same measurements, so they share their keys.
const RateKey* shared_key(const RateKey& key) {
  static std::mutex mutex;
  static std::set<RateKey> keys;
  static std::set<std::string> texts;
  const std::scoped_lock lock(mutex);
  if (const auto found = keys.find(key); found != keys.end()) return &*found;
  RateKey lasting = key;
  lasting.kind.series.tool = *texts.emplace(key.kind.series.tool).first;
  return &*keys.insert(std::move(lasting)).first;
}

std::vector<NodeDigest::Entry> rates_of(const Report& report) {
  if (report.machine.instrumented) return {};
  std::vector<int> busy;
  for (const Gpu& gpu : report.machine.gpus) {
    if (is_busy(gpu)) busy.push_back(gpu.index);
  }
  std::map<RateKey, std::vector<RateFigure>> repeats;
  for (const Measurement& figure : report.seen.measurements) {
    if (!is_comparable(figure, busy)) continue;
    repeats[{kind_of(figure, report), figure.gpus}].push_back(
        {figure.value, std::clamp(figure.spread, 0.0, 1.0), figure.expected.value_or(0)});
  }
  const auto slower = [](RateFigure one, RateFigure other) { return one.value < other.value; };
  std::vector<NodeDigest::Entry> rates;
  rates.reserve(repeats.size());
  for (auto& [key, taken] : repeats)
    rates.push_back({shared_key(key), middle_item(std::move(taken), slower)});
  return rates;
}

double fastest_pair_of(const Report& report) {
  double fastest = 0;
  for (const Measurement& figure : report.seen.measurements) {
    if (figure.metric == Metric::peer || figure.metric == Metric::staged)
      fastest = std::max(fastest, figure.value);
  }
  return fastest;
}

std::map<int, PcieLink> loaded_links_of(const Report& report) {
  std::map<int, PcieLink> loaded;
  for (const GpuState& state : report.seen.states) {
    const auto narrowest = narrowest_link(state);
    if (state.moment != Moment::host_load || !narrowest) continue;
    PcieLink& best = loaded.try_emplace(state.gpu, narrowest->link).first->second;
    if (nominal_rate(narrowest->link) > nominal_rate(best)) best = narrowest->link;
  }
  return loaded;
}

/// `clear` would keep their memory.
template <class... Lists>
void release(Lists&... lists) {
  ((lists = Lists()), ...);
}

}  // namespace

void add_digest(Report& node) {
  if (node.digest) return;
  node.digest = {rates_of(node), node.seen.measurements.size(), fastest_pair_of(node),
                 loaded_links_of(node), adapters_of(node)};
}

void keep_only_compared(Report& node) {
  add_digest(node);
  Observations& seen = node.seen;
  // The slow figures tell which checks a later run must repeat.
  std::erase_if(seen.measurements, std::not_fn(is_odd));
  seen.measurements.shrink_to_fit();
  release(seen.proofs, seen.signatures, seen.states, seen.host_states, node.timeline,
          node.machine.peers, node.machine.nics);
  for (Gpu& gpu : node.machine.gpus) {
    release(gpu.cpus, gpu.state.pcie_path);
    if (gpu.nvlinks) gpu.nvlinks->shrink_to_fit();
  }
}

}  // namespace gpuvet::fleet
