#include "judge/blame.hpp"
#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

using Defects = std::vector<const Defect*>;

Finding wrong(std::vector<int> gpus, std::string evidence, const std::vector<Cause>& causes) {
  return with_causes(
      {.severity = Severity::fail, .gpus = std::move(gpus), .evidence = std::move(evidence)},
      causes);
}

std::vector<Cause> bad_host_path_causes() {
  return {advice("host-path-corrupts"), advice("host-memory-corrupts"),
          advice("iommu-maps-wrongly")};
}

bool gives(const Defect& defect, Code code) { return row_of(defect.check).defect == code; }

/// For a check whose wrong results point at the GPUs that it ran on.
std::vector<Cause> causes_of_defect(Code code) {
  if (code == Code::memory_corrupt) return {advice("memory-corrupt", Confidence::confirmed)};
  if (code == Code::host_data_corrupt) return bad_host_path_causes();
  return {advice("compute-wrong", Confidence::likely)};
}

void drop_explained(const Inquiry& inquiry, Defects& defects, Code code) {
  std::erase_if(defects, [&](const Defect* defect) {
    return gives(*defect, code) && inquiry.explained(code, defect->gpus, Severity::fail);
  });
}

/// Adds one finding of `code` for each GPU. Bad memory is at fault whichever check met it.
void report_by_gpu(Inquiry& inquiry, Defects& defects, Code code) {
  std::set<std::vector<int>> reported;
  std::erase_if(defects, [&](const Defect* defect) {
    const bool in_memory = code == Code::memory_corrupt && defect->bad_memory;
    if (!in_memory && !gives(*defect, code)) return false;
    const std::vector<int> gpus = in_memory ? std::vector{*defect->bad_memory} : defect->gpus;
    if (!inquiry.explained(code, defect->gpus, Severity::fail) && reported.insert(gpus).second)
      inquiry.add(code, wrong(gpus, state_defect(*defect), causes_of_defect(code)));
    return true;
  });
}

/// Returns the pairs that it found bad.
Pairs report_peers(Inquiry& inquiry, const Defects& defects) {
  std::map<Pair, const Defect*> first;
  std::set<std::vector<int>> reported;
  Pairs bad;
  for (const Defect* defect : defects) {
    const auto& gpus = defect->gpus;
    if (!gives(*defect, Code::peer_data_corrupt)) continue;
    if (is_pair(gpus)) {
      bad.insert(pair_of(gpus));
      first.emplace(pair_of(gpus), defect);
    } else if (reported.insert(gpus).second) {
      const bool one = !gpus.empty() && gpus.front() == gpus.back();
      const int from = gpus.empty() ? 0 : gpus.front();
      inquiry.add(Code::peer_data_corrupt,
                  wrong(one ? std::vector{from} : gpus, state_defect(*defect),
                        one ? bad_host_path_causes()
                            : broken_path_causes(inquiry, from, gpus.empty() ? 1 : gpus.back())));
    }
  }
  Pairs tried = proven_pairs(inquiry.seen());
  for (const Measurement& figure : inquiry.seen().measurements) {
    // Where there is no peer access, the staged copy is the pair's only one.
    const PeerFacts* facts = figure.gpus.size() == 2 && figure.metric == Metric::staged
                                 ? inquiry.machine().find_pair(figure.gpus[0], figure.gpus[1])
                                 : nullptr;
    if (facts != nullptr && facts->access == false) tried.insert(pair_of(figure.gpus));
  }
  for (const Culprit& culprit : blame(bad, tried)) {
    const auto [from, to] = culprit.pairs.front();
    const Defect& defect = *first.at(culprit.pairs.front());
    inquiry.add(Code::peer_data_corrupt,
                wrong(culprit.gpus, state_defect(defect) + state_extent(culprit),
                      defect.peer_access == false ? bad_host_path_causes()
                                                  : broken_path_causes(inquiry, from, to)));
  }
  return bad;
}

/// The PE in every defect: one that is the source for several destinations, else none.
std::optional<int> common_source(const Defects& defects) {
  std::set<int> sources;
  std::set<int> destinations;
  for (const Defect* defect : defects) {
    if (defect->pes.size() != 2) continue;
    sources.insert(defect->pes.front());
    destinations.insert(defect->pes.back());
  }
  if (sources.size() == 1 && destinations.size() >= 2) return *sources.begin();
  return std::nullopt;
}

void report_pes(Inquiry& inquiry, Defects defects, const Pairs& bad_pairs) {
  std::erase_if(defects, [&](const Defect* defect) {
    if (!gives(*defect, Code::pe_data_corrupt)) return true;
    if (defect->gpus.size() != 2) return !bad_pairs.empty();
    const Pair pair = pair_of(defect->gpus);
    return bad_pairs.contains(pair) || bad_pairs.contains(reversed(pair));
  });
  const std::optional<int> source = common_source(defects);
  const auto end_of = [&](const std::vector<int>& ends) {
    return ends.empty() ? ends : std::vector{source ? ends.front() : ends.back()};
  };
  std::map<std::vector<int>, Defects> by_pe;
  for (const Defect* defect : defects) by_pe[end_of(defect->pes)].push_back(defect);
  for (const auto& [pes, own] : by_pe) {
    std::string evidence = state_defect(*own.front());
    if (own.size() > 1) evidence += fmt::format(" {} pairs of PEs had wrong data.", own.size());
    Finding finding = wrong(end_of(own.front()->gpus), evidence,
                            {advice("pe-heap-misdirects"), advice("iommu-translates")});
    finding.pes = pes;
    inquiry.add(Code::pe_data_corrupt, std::move(finding));
  }
}

}  // namespace

void find_wrong_data(Inquiry& inquiry) {
  Defects defects;
  for (const Defect& defect : inquiry.seen().defects) defects.push_back(&defect);
  // The sweep saw all of the memory, so its count is the one to show.
  std::stable_partition(defects.begin(), defects.end(),
                        [](const Defect* defect) { return defect->check == Check::memory; });
  report_by_gpu(inquiry, defects, Code::memory_corrupt);

  constexpr std::array of_pairs{Code::peer_data_corrupt, Code::pe_data_corrupt};
  for (const CheckRow& row : check_rows) {
    // The wrong results of NCCL and of RDMA have rules of their own.
    if (row.defect && row.id != Check::nccl && row.id != Check::rdma && !has(of_pairs, *row.defect))
      report_by_gpu(inquiry, defects, *row.defect);
  }

  for (const Code code : of_pairs) drop_explained(inquiry, defects, code);
  std::erase_if(defects, [&](const Defect* defect) {
    const std::vector<int>& gpus = defect->gpus;
    const bool over_pcie = gpus.size() != 2 || defect->peer_access == false ||
                           route_between(inquiry.machine(), gpus[0], gpus[1]).nvlinks == 0;
    return over_pcie && inquiry.found(Code::host_data_corrupt, gpus, Severity::fail);
  });
  report_pes(inquiry, defects, report_peers(inquiry, defects));
}

}  // namespace gpuvet::judge
