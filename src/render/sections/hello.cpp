#include <fmt/format.h>

#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// The largest grid has more threads than 64 bits hold.
double volume_of(Shape shape) { return 1.0 * shape.x * shape.y * shape.z; }

}  // namespace

void add_hello_kernel(Page& page, const Report& report) {
  const Request& request = report.request;
  const double threads = volume_of(request.grid) * volume_of(request.block);
  for (const auto& greetings :
       grouped(report.seen.greetings, [](const ThreadGreeting& each) { return each.gpu; })) {
    page.gap();
    page.line({page.title(fmt::format("GPU {}: grid {}, block {}", greetings.front().gpu,
                                      to_string(request.grid), to_string(request.block)))});
    for (const ThreadGreeting& each : greetings) {
      page.line({{fmt::format("Hello from block {}, thread {}", to_string(each.block),
                              to_string(each.thread))}});
    }
    const double more = threads - static_cast<double>(greetings.size());
    if (more > 0)
      page.line({{fmt::format("... and {:.0f} more, {:.0f} threads in all", more, threads)}});
  }
  page.gap();
  add_proofs(page, report, Check::launch);
}

void add_hello_vecadd(Page& page, const Report& report) {
  for (const auto& sums :
       grouped(report.seen.sums, [](const ShownSum& each) { return each.gpu; })) {
    page.gap();
    page.line({page.title(fmt::format("GPU {}: c[i] = a[i] + b[i], for i below {}",
                                      sums.front().gpu, report.request.elements))});
    Table table{{},
                {{{"i", Tone::faint},
                  {"a[i]", Tone::faint},
                  {},
                  {"b[i]", Tone::faint},
                  {},
                  {"c[i]", Tone::faint}}}};
    const auto number = [](double value) { return Cell{fmt::format("{:.9g}", value)}; };
    std::uint64_t next = 0;
    for (const ShownSum& each : sums) {
      if (each.index != next) table.rows.push_back({{"...", Tone::faint}});
      table.rows.push_back({{std::to_string(each.index)},
                            number(each.left),
                            {"+"},
                            number(each.right),
                            {"="},
                            number(each.sum)});
      next = each.index + 1;
    }
    page.table(table);
  }
  page.gap();
  add_proofs(page, report, Check::vecadd);
}

}  // namespace gpuvet::render
