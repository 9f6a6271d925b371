#include <fmt/format.h>

#include "render/sections/sections.hpp"

namespace gpuvet::render {

Cell criterion_cell(CriterionStatus status) {
  switch (status) {
    case CriterionStatus::not_applicable:
      return {"n/a", Tone::faint};
    case CriterionStatus::pass:
      return status_cell(Status::pass);
    case CriterionStatus::warn:
      return status_cell(Status::warn);
    case CriterionStatus::fail:
      return status_cell(Status::fail);
    case CriterionStatus::unjudged:
      break;
  }
  return status_cell(Status::unjudged);
}

void add_criteria(Page& page, const Report& report) {
  if (report.criteria.empty()) return;
  constexpr std::size_t detail_indent = 20;
  page.gap();
  page.line({page.title("Criteria")});
  for (const Criterion& each : report.criteria) {
    const Cell status = criterion_cell(each.status);
    page.hanging({fmt::format("  {:<12}{}", name_of(each.name), status.text), status.tone},
                 detail_indent, {each.detail});
  }
}

}  // namespace gpuvet::render
