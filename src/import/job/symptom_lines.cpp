// What a rank writes when it has lost the others. The lines of the watchdog are those of
// ProcessGroupNCCL.cpp in PyTorch 1.10 to 2.11.

#include "import/job/job_log.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

using job::SymptomKind;
using logs::Found;
using logs::Pattern;

job::Symptom& add_symptom(JobLog& log, const Line& line, SymptomKind kind,
                          const logs::Signature* signature) {
  std::vector<job::Symptom>& all = log.evidence().symptoms;
  log.writer_of(line).symptoms.push_back(all.size());
  return all.emplace_back(job::Symptom{log.origin_of(line), kind, kept(line.message), signature});
}

/// The watchdog repeats its words as it takes the process down, and C++ then prints them once more
/// with no rank before them.
bool is_repeated(JobLog& log, const Line& line, const job::Work& work) {
  const std::vector<job::Symptom>& all = log.evidence().symptoms;
  const std::string& file = log.file();
  const auto is_same = [&](const job::Symptom& other) {
    return other.work && other.work->waited == work.waited &&
           other.work->group_rank == work.group_rank && other.work->sequence == work.sequence &&
           other.origin.file == file && (!line.rank || line.rank == other.origin.rank);
  };
  const auto is_own = [&](std::size_t index) { return is_same(all[index]); };
  constexpr std::size_t nearest = 256;
  if (line.rank) return std::ranges::any_of(log.writer_of(line).symptoms, is_own);
  return (contains(line.text, "what():") && all.size() > nearest) ||
         std::ranges::any_of(std::span(all).last(std::min(all.size(), nearest)), is_same);
}

void read_work(JobLog& log, const Line& line, const Found& found) {
  constexpr int most_groups = 4;
  constexpr std::int64_t longest_wait_ms = 1'000'000'000;
  job::Work work{.group_rank = parse_rank(found["rank"]).value_or(0),
                 .sequence = group_number(found, "sequence"),
                 .operation = kept(found["operation"]),
                 .elements = parse_number<std::int64_t>(found["elements"]),
                 .waited = std::chrono::milliseconds(
                     std::min(group_number(found, "waited"), longest_wait_ms))};
  if (is_repeated(log, line, work) || !log.admits(line, "work", most_groups)) return;
  const bool timeout = !found["waited"].empty();
  add_symptom(log, line, timeout ? SymptomKind::timeout : SymptomKind::lost_peer,
              &logs::signature_named(timeout ? "watchdog-timeout" : "nccl-peer-closed"))
      .work = std::move(work);
}

/// The line after a time-out names its process group.
void read_group_of_work(JobLog& log, const Line& line, const Found& found) {
  constexpr std::size_t nearest = 64;
  const std::vector<std::size_t>& own = log.writer_of(line).symptoms;
  for (const std::size_t index : std::span(own).last(std::min(own.size(), nearest))) {
    std::optional<job::Work>& work = log.evidence().symptoms[index].work;
    if (!work || !work->group.empty() || work->sequence != group_number(found, "sequence") ||
        work->group_rank != parse_rank(found["rank"]))
      continue;
    // Before it had names for them, PyTorch called the default group 0.
    work->group = found["group"] == "0" ? "0(default_pg)" : kept(found["group"]);
    return;
  }
}

void read_dump_signal(JobLog& log, const Line& line, const Found& found) {
  if (!log.admits(line, "notified")) return;
  job::Symptom& symptom = add_symptom(log, line, SymptomKind::notified, nullptr);
  symptom.enqueued = group_number(found, "enqueued");
  symptom.completed = group_number(found, "completed");
  // Only the default group listens for the signal, and its ranks are the job's.
  if (!symptom.origin.rank) symptom.origin.rank = parse_rank(found["rank"]);
}

SymptomKind kind_of_symptom(const logs::Signature& signature) {
  if (signature.id == "verbs-retries-exceeded") return SymptomKind::retries;
  return signature.id.ends_with("-timeout") ? SymptomKind::timeout : SymptomKind::lost_peer;
}

std::string adapter_in(std::string_view line) {
  static const Pattern adapter(R"(\b(?P<adapter>mlx\d_\w+))");
  const auto found = adapter.find(line);
  return found ? kept((*found)["adapter"]) : "";
}

void read_recovery_of_port(JobLog& log, const Line& line, const Found& /*found*/) {
  const std::string host = log.origin_of(line).host;
  const std::string adapter = adapter_in(line.message);
  for (job::PortError& each : log.evidence().port_errors) {
    if (each.line.origin.host == host && each.line.adapter == adapter) each.recovered = true;
  }
}

void read_monitored_barrier(JobLog& log, const Line& line, const Found& found) {
  for (const std::string_view rank : split(found["ranks"], ',')) {
    job::Origin origin = log.origin_of(line);
    origin.rank = parse_rank(trim(rank));
    if (origin.rank && log.admits(line, "absentee", job::most_ranks))
      log.evidence().absentees.push_back(std::move(origin));
  }
}

}  // namespace

bool is_about_a_peer(const logs::Signature& signature) {
  return signature.symptom || signature.code == Code::network_failed ||
         signature.id == "nccl-cannot-connect";
}

void read_symptom(JobLog& log, const Line& line, const logs::Signature& signature) {
  if (signature.id == "nccl-port-error") {
    constexpr std::size_t most_port_errors = 1000;
    std::vector<job::PortError>& all = log.evidence().port_errors;
    if (all.size() < most_port_errors)
      all.push_back({{.origin = log.origin_of(line),
                      .text = kept(line.message),
                      .signature = &signature,
                      .adapter = adapter_in(line.message)}});
    return;
  }
  static const Pattern peer(R"((?:peer|Connect to|recv from) \[?(?P<peer>[\w.:%-]+)[<\]])");
  constexpr int most_peers = 2;
  if (contains(line.text, "WorkNCCL(") || !log.admits(line, signature.id, most_peers)) return;
  // A time-out that gives its operation has been read, and these lines only follow it up.
  const SymptomKind kind = kind_of_symptom(signature);
  if (kind == SymptomKind::timeout && !log.writer_of(line).symptoms.empty()) return;
  job::Symptom& symptom = add_symptom(log, line, kind, &signature);
  if (const auto found = peer.find(line.message)) symptom.peer = kept((*found)["peer"]);
  symptom.adapter = adapter_in(line.message);
}

std::vector<LineForm> symptom_forms() {
  return {
      {Pattern(
           R"((?-i)\[Rank (?P<rank>\d+)\] (?:Watchdog caught collective operation timeout:|Collective) WorkNCCL\((?:SeqNum=(?P<sequence>\d+), )?OpType=(?P<operation>\w+))"
           R"((?:, NumelIn=(?P<elements>\d+))?(?:.*?\) ran for (?P<waited>\d+))?)"),
       read_work},
      {Pattern(
           R"((?-i)\[PG (?:ID \d+ PG GUID )?(?P<group>\S+) Rank (?P<rank>\d+)\] (?:failure detected by watchdog at work sequence id|Exception .* detected by watchdog at work): (?P<sequence>\d+))"),
       read_group_of_work},
      {Pattern(
           R"((?-i)Rank (?P<rank>\d+)\] Received a (?:global )?dump signal.*Last enqueued NCCL work: (?P<enqueued>-?\d+), last completed NCCL work: (?P<completed>-?\d+))"),
       read_dump_signal},
      {Pattern(R"(async event ?: ?port active)"), read_recovery_of_port},
      {Pattern(R"((?-i)Ranks (?P<ranks>[\d, ]+) failed to pass monitoredBarrier)"),
       read_monitored_barrier},
  };
}

}  // namespace gpuvet::importer
