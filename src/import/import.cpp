#include "import/import.hpp"

#include <fmt/format.h>

#include "import/merge.hpp"
#include "import/text/clean_up.hpp"
#include "import/text/documents.hpp"
#include "import/text/words.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

struct TextFormat {
  std::string_view name;
  void (*read)(std::string_view lines, Pieces& pieces);
};

constexpr std::array text_formats{TextFormat{"nvbandwidth (text or JSON)", read_nvbandwidth_text},
                                  TextFormat{"p2pBandwidthLatencyTest", read_p2p_test},
                                  TextFormat{"bandwidthTest", read_bandwidth_test},
                                  TextFormat{"tables of NVLink against PCIe", read_peer_bandwidth},
                                  TextFormat{"nccl-tests", read_nccl_tests},
                                  TextFormat{"nvidia-smi -q", read_smi_query},
                                  TextFormat{"nvidia-smi topo -m", read_smi_topo},
                                  TextFormat{"nvidia-smi nvlink -s", read_smi_nvlink}};

std::string known_formats() {
  std::string list;
  for (const TextFormat& format : text_formats) list.append(format.name).append(", ");
  return list +
         "gpuvet's JSON reports, and logs with a known CUDA, nvcc, NVSHMEM, Xid or SXid error";
}

void read_source(std::string_view bytes, Pieces& pieces) {
  const auto claim = [&](const Document& document) {
    return read_saved_report(document, pieces) || read_nvbandwidth_json(document, pieces);
  };
  std::string text = decoded(bytes);
  if (trim(text).empty()) throw UsageError("it is empty; gpuvet reads " + known_formats());
  // Clean-up would change the text inside a saved report's strings.
  const auto whole = whole_document(text);
  if (whole && read_saved_report(*whole, pieces)) return;
  const std::size_t before = pieces.all().size();
  text = plain_lines(text);
  text = without_documents(text, claim);
  read_error_log(text, pieces);
  const std::string bare = bare_lines(text);
  for (const TextFormat& format : text_formats) format.read(bare, pieces);
  if (pieces.all().size() > before || read_quiet_kernel_log(text, pieces) ||
      read_lone_error(text, pieces))
    return;
  if (contains(bare, "Spread is the widest")) {
    throw UsageError(
        "this is the text of `gpuvet bandwidth`, which has judged its own table; to judge that run "
        "again, give its JSON report (--output FILE.json)");
  }
  throw UsageError("nothing in it was recognised; gpuvet reads " + known_formats());
}

}  // namespace

Imported read(const std::vector<Source>& sources) {
  Pieces pieces;
  Bytes total;
  for (const Source& source : sources) {
    total = total + Bytes{source.bytes.size()};
    if (total > most_input) {
      throw UsageError(
          fmt::format("{}: the input is over the limit of {}", source.name, to_string(most_input)));
    }
  }
  for (const Source& source : sources) {
    try {
      read_source(source.bytes, pieces);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", source.name, error.what()));
    }
  }
  std::vector<Piece>& all = pieces.all();
  Imported imported;
  for (const Piece& piece : all) {
    if (piece.saved && piece.saved->later.any) imported.from_later.push_back(*piece.saved);
  }
  if (all.size() == 1 && all.front().saved) {
    imported.saved = all.front().saved;
    imported.evidence = {imported.saved->request, imported.saved->machine, all.front().seen};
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
