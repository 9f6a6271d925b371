#include "import/formats.hpp"
#include "import/formats/nvbandwidth.hpp"
#include "import/text/words.hpp"
#include "logs/reader.hpp"
#include "model/json/fields.hpp"
#include "model/json/tree.hpp"

namespace gpuvet::importer {
namespace {

using Json = json::Tree;

/// Null where there is none.
const Json& member(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() ? value.dump() : "";
}

/// A test with three matrices has them one after another in one list, the total last.
Matrix last_matrix(const Json& rows) {
  Matrix matrix;
  if (!rows.is_array() || rows.empty() || !rows.front().is_array()) return matrix;
  matrix.columns = rows.front().size();
  check_limit(matrix.columns, most_gpus, "GPUs");
  const std::size_t first = rows.size() == 3 * matrix.columns ? 2 * matrix.columns : 0;
  for (std::size_t row = first; row < rows.size(); ++row) {
    json::require(
        rows[row].is_array() && rows[row].size() == matrix.columns && row - first < matrix.columns,
        "a matrix with a column for each GPU");
    auto& cells = matrix.rows[static_cast<int>(row - first)];
    for (const Json& cell : rows[row]) {
      const std::string text = text_of(cell);
      cells.push_back(parse_figure(trim(text)));
      json::require(cells.back() || text == "N/A" || cell.is_null(), "made of figures and N/A");
    }
  }
  return matrix;
}

void read_json_test(const Json& test, NvbandwidthRun& run) {
  const std::string name = text_of(member(test, "name"));
  const std::string status = text_of(member(test, "status"));
  run.check_message(text_of(member(test, "error")), name);
  if (status == "Waived") {
    if (name.starts_with("device_to_device_memcpy") && !name.ends_with("_tma"))
      run.peers_waived = true;
  } else if (test.contains("bandwidth_matrix")) {
    try {
      run.tests.push_back({name, text_of(member(test, "bandwidth_description")),
                           last_matrix(member(test, "bandwidth_matrix"))});
    } catch (const UsageError& error) {
      throw UsageError("nvbandwidth's " + name.substr(0, 80) + ": " + error.what());
    }
  } else {
    run.piece.leave_unjudged(Check::driver, "nvbandwidth's " + name + " gave no result");
  }
}

}  // namespace

bool read_nvbandwidth_json(const Document& document, Pieces& pieces) {
  if (!contains(document.json, "\"nvbandwidth\"")) return false;
  const Json whole = json::parse_tree(document.json);
  const Json& root = member(whole, "nvbandwidth");
  if (!root.is_object()) return false;
  NvbandwidthRun run;
  run.version = text_of(member(root, root.contains("version") ? "version" : "git_version"));
  run.piece.machine.driver_version = text_of(member(root, "Driver Version"));
  for (const Json& device : member(root, "GPU Device list")) {
    const std::string text = text_of(device);
    run.list_gpu(text);
    std::string_view host = after(text, "): (");
    run.piece.machine.host = take_until(host, ")");
  }
  const Json& tests = member(root, "testcases");
  for (const Json& test : tests) read_json_test(test, run);
  const std::string running = run.piece.seen.skipped.empty() || !tests.is_array()
                                  ? ""
                                  : text_of(member(tests.back(), "name"));
  const std::string error = text_of(member(root, "error"));
  run.check_message(text_of(member(root, "warning")), running);
  run.check_message(error, running);
  if (!error.empty() && run.piece.seen.defects.empty())
    run.piece.seen.log_events.push_back(logs::event_in(trim(error)));
  if (document.cut) run.piece.mark_cut(Check::driver, "before its end");
  pieces.add(run.finish());
  return true;
}

}  // namespace gpuvet::importer
