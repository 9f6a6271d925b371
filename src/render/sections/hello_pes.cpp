#include <fmt/format.h>

#include "render/sections/sections.hpp"

namespace gpuvet::render {

void add_hello_pes(Page& page, const Report& report) {
  const std::vector<PeGreeting>& greetings = report.seen.pe_greetings;
  page.gap();
  if (greetings.empty()) return add_proofs(page, report, Check::pes);

  // A group that failed says nothing, but its PEs keep their numbers.
  const int count = greetings.back().pe + 1;
  page.line({page.title("NVSHMEM")});
  for (const PeGreeting& each : greetings) {
    page.line({{fmt::format("Hello from PE {} of {}", each.pe, count)},
               {fmt::format("(GPU {})", each.gpu), Tone::faint}});
  }

  const auto is_wrong = [](const PeGreeting& each) {
    return each.put != each.arrived || each.offered != each.got;
  };
  const auto wrong = std::find_if(greetings.begin(), greetings.end(), is_wrong);
  const PeGreeting& shown = wrong == greetings.end() ? greetings.front() : *wrong;
  const auto tone = [](bool right) { return right ? Tone::plain : Tone::bad; };
  page.gap();
  page.line({{fmt::format("put: PE {} sent {}, and PE {} received {}", shown.pe, shown.put,
                          shown.peer, shown.arrived),
              tone(shown.put == shown.arrived)}});
  page.line({{fmt::format("get: PE {} held {}, and PE {} fetched {}", shown.peer, shown.offered,
                          shown.pe, shown.got),
              tone(shown.offered == shown.got)}});
  page.gap();
  add_proofs(page, report, Check::pes);

  std::uint64_t errors = report.seen.failures.size();
  for (const Defect& defect : report.seen.defects) errors += defect.bad_words;
  page.gap();
  page.line({{fmt::format("Total PEs: {}, Errors: {}", count, errors), Tone::strong}});
}

}  // namespace gpuvet::render
