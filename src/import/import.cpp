#include "import/import.hpp"

#include <fmt/format.h>

#include "import/merge.hpp"
#include "import/text/clean_up.hpp"
#include "import/text/documents.hpp"
#include "import/text/gzip.hpp"
#include "import/text/words.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

struct TextFormat {
  std::string_view name;
  void (*read)(std::string_view lines, Pieces& pieces);
};

constexpr std::array text_formats{TextFormat{"nvbandwidth", read_nvbandwidth_text},
                                  TextFormat{"p2pBandwidthLatencyTest", read_p2p_test},
                                  TextFormat{"bandwidthTest", read_bandwidth_test},
                                  TextFormat{"simpleP2P", read_simple_p2p},
                                  TextFormat{"a table of NVLink against PCIe", read_peer_bandwidth},
                                  TextFormat{"nccl-tests or NCCL's log", read_nccl_tests},
                                  TextFormat{"nvidia-smi", read_smi_table},
                                  TextFormat{"nvidia-smi -q -x", read_smi_xml},
                                  TextFormat{"nvidia-smi --format=csv", read_smi_csv},
                                  TextFormat{"nvidia-smi -q", read_smi_query},
                                  TextFormat{"nvidia-smi topo -m", read_smi_topo},
                                  TextFormat{"nvidia-smi topo -p2p", read_smi_p2p},
                                  TextFormat{"nvidia-smi nvlink -s", read_smi_nvlink},
                                  TextFormat{"nvidia-smi nvlink -e", read_smi_nvlink_errors},
                                  TextFormat{"lspci", read_lspci},
                                  TextFormat{"dcgmi diag", read_dcgm_diag},
                                  TextFormat{"gpu-burn", read_gpu_burn},
                                  TextFormat{"ibstat", read_ibstat},
                                  TextFormat{"perftest", read_perftest},
                                  TextFormat{"NVSHMEM's perftest", read_nvshmem_perftest}};

std::string known_formats() {
  std::string list;
  for (const TextFormat& format : text_formats) list.append(format.name).append(", ");
  return list +
         "gpuvet's JSON reports, and logs with a known CUDA, nvcc, NCCL, NVSHMEM, Xid or SXid "
         "error";
}

/// Unread is not clean. But beside a known error, such lines are most likely its consequences.
void add_troubles(const Troubles& troubles, bool explained, Pieces& pieces) {
  Piece piece{"the log"};
  for (const std::string& line : troubles.first)
    piece.seen.notes.push_back(fmt::format("Not understood: \"{}\"", line));
  if (!explained) {
    piece.leave_unjudged(Check::driver,
                         fmt::format("{} that gpuvet does not understand may report a fault",
                                     counted(troubles.count, "line")));
  }
  pieces.add(std::move(piece));
}

bool states_a_fault(const Piece& piece) {
  return std::ranges::any_of(piece.seen.log_events,
                             [](const LogEvent& event) { return event.severity > Severity::info; });
}

void read_source(std::string_view bytes, Pieces& pieces, Account& account) {
  const auto claim = [&](const Document& document) {
    const bool saved = read_saved_report(document, pieces);
    if (!saved && !read_nvbandwidth_json(document, pieces)) return false;
    account.add_document(saved ? "a gpuvet report" : "nvbandwidth's JSON");
    return true;
  };
  std::string text = decoded(bytes);
  if (trim(text).empty()) throw UsageError("it is empty; gpuvet reads " + known_formats());
  // Clean-up would change the text inside a saved report's strings.
  const auto whole = whole_document(text);
  if (whole && read_saved_report(*whole, pieces)) return account.add_document("a gpuvet report");
  const std::size_t before = pieces.all().size();
  text = plain_lines(text);
  text = without_documents(text, claim);
  const std::string bare = bare_lines(text);
  Ledger ledger(text, bare, account);
  pieces.claim_in(&ledger);
  for (const TextFormat& format : text_formats) {
    ledger.start(format.name);
    format.read(bare, pieces);
  }
  pieces.claim_in(nullptr);
  ledger.start("a log's errors");
  read_error_log(ledger, pieces);
  if (pieces.all().size() == before && read_lone_error(text, pieces)) return ledger.claim(bare);
  if (pieces.all().size() == before && contains(bare, "Spread is the widest")) {
    throw UsageError(
        "this is the text of `gpuvet bandwidth`, which has judged its own table; to judge that run "
        "again, give its JSON report (--output FILE.json)");
  }
  const Troubles troubles = ledger.close();
  if (pieces.all().size() == before && !troubles.about_gpus && !read_quiet_kernel_log(text, pieces))
    throw UsageError("nothing in it was recognised; gpuvet reads " + known_formats());
  const bool explained =
      std::ranges::any_of(std::span(pieces.all()).subspan(before), states_a_fault);
  if (troubles.count > 0) add_troubles(troubles, explained, pieces);
}

}  // namespace

Imported read(const std::vector<Source>& sources, const Hints& hints) {
  Pieces pieces(hints);
  Account account;
  Bytes total;
  for (const Source& source : sources) {
    try {
      const bool packed = is_gzip(source.bytes) && source.bytes.size() <= most_input.count;
      const std::string unpacked =
          packed ? gunzip(source.bytes, {most_input.count - total.count}) : "";
      const std::string& bytes = packed ? unpacked : source.bytes;
      total = total + Bytes{bytes.size()};
      if (total > most_input)
        throw UsageError("the input is over the limit of " + to_string(most_input));
      read_source(bytes, pieces, account);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", source.name, error.what()));
    }
  }
  std::vector<Piece>& all = pieces.all();
  Imported imported{.account = account.summary()};
  for (const Piece& piece : all) {
    if (piece.saved && piece.saved->later.any) imported.from_later.push_back(*piece.saved);
  }
  if (all.size() == 1 && all.front().saved) {
    imported.saved = all.front().saved;
    imported.evidence = {imported.saved->request, imported.saved->machine, all.front().seen,
                         imported.saved->timeline};
    return imported;
  }
  for (const Piece& piece : all) {
    if (piece.saved && spans_nodes(*piece.saved))
      throw UsageError("a report on many nodes goes alone; `gpuvet compare` puts several together");
  }
  imported.evidence = merge(std::move(all));
  return imported;
}

}  // namespace gpuvet::importer
