#pragma once

// One reader a format. Each takes plain lines without their prefixes, picks out its own tool's
// among any others, claims them, and adds a piece for each run that it finds.

#include "import/import.hpp"
#include "import/piece.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {

/// Gives each line to `reader.read`, which says whether it was its tool's, and then finishes it.
/// Where nothing marks a table's end, the reader's `leave_table` keeps later figures out of it.
template <class Reader>
void read_lines(std::string_view lines, Reader& reader, Pieces& pieces) {
  constexpr std::size_t longest_interruption = 12;
  std::size_t others = 0;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    others = reader.read(line) ? 0 : others + 1;
    if (others == 0) pieces.claim(line);
    if constexpr (requires { reader.leave_table(); }) {
      if (others == longest_interruption) reader.leave_table();
    }
  }
  reader.finish();
}

void read_nvbandwidth_text(std::string_view lines, Pieces& pieces);
void read_p2p_test(std::string_view lines, Pieces& pieces);
void read_bandwidth_test(std::string_view lines, Pieces& pieces);
void read_peer_bandwidth(std::string_view lines, Pieces& pieces);
void read_nccl_tests(std::string_view lines, Pieces& pieces);
void read_simple_p2p(std::string_view lines, Pieces& pieces);
void read_smi_table(std::string_view lines, Pieces& pieces);
void read_smi_xml(std::string_view lines, Pieces& pieces);
void read_smi_csv(std::string_view lines, Pieces& pieces);
void read_smi_query(std::string_view lines, Pieces& pieces);
void read_smi_topo(std::string_view lines, Pieces& pieces);
void read_smi_nvlink(std::string_view lines, Pieces& pieces);
void read_smi_p2p(std::string_view lines, Pieces& pieces);
void read_smi_nvlink_errors(std::string_view lines, Pieces& pieces);
void read_lspci(std::string_view lines, Pieces& pieces);
void read_dcgm_diag(std::string_view lines, Pieces& pieces);
void read_gpu_burn(std::string_view lines, Pieces& pieces);
void read_ibstat(std::string_view lines, Pieces& pieces);
void read_perftest(std::string_view lines, Pieces& pieces);
void read_nvshmem_perftest(std::string_view lines, Pieces& pieces);

/// Takes the lines that no other reader has claimed, with their prefixes.
void read_error_log(Ledger& ledger, Pieces& pieces);
/// For a text in which nothing else was found. False when it is no kernel log.
bool read_quiet_kernel_log(std::string_view lines, Pieces& pieces);
/// Likewise. A line that is given alone is taken to be an error, even if it is an everyday phrase.
bool read_lone_error(std::string_view lines, Pieces& pieces);

/// A JSON object found in the input.
struct Document {
  std::string json;
  bool cut = false;  ///< it ended early, and `json` is closed after its last whole part
};

/// These return false for another program's JSON.
bool read_nvbandwidth_json(const Document& document, Pieces& pieces);
bool read_saved_report(const Document& document, Pieces& pieces);

}  // namespace gpuvet::importer
