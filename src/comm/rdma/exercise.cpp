#include "comm/rdma/exercise.hpp"

#include <numeric>

#include "measure/samples.hpp"
#include "model/values/clock.hpp"

namespace gpuvet::rdma {
namespace {

/// Gives a figure, a defect or a failure the rail's ports, and on one node the port's GPU.
template <class Item>
Item on_rail(Item item, const RailResult& rail) {
  for (const RdmaPort& port : rail.ports) item.nics.push_back(port.name);
  if (rail.ports.size() == 1 && rail.ports.front().gpu) item.gpus = {*rail.ports.front().gpu};
  return item;
}

}  // namespace

bool RailResult::uses_host_memory() const {
  return std::ranges::count(opened, Registration::host, &PortReply::registration) > 0;
}

void RailResult::add_to(Observations& seen) const {
  if (wrong) seen.defects.push_back(on_rail(*wrong, *this));
  if (failure) seen.failures.push_back(on_rail(*failure, *this));
  for (const Measurement& figure : figures) {
    if (is_working()) seen.measurements.push_back(on_rail(figure, *this));
  }
}

Exercise::Exercise(Exchange exchange, const std::vector<std::vector<RdmaPort>>& ends,
                   Settings settings)
    : exchange_(std::move(exchange)),
      ends_(ends.size()),
      settings_(settings),
      results_(ends.front().size()) {
  std::vector<Order> orders;
  orders.reserve(ends_);
  for (const std::vector<RdmaPort>& ports : ends)
    orders.push_back(
        {.verb = Verb::open, .rails = all_rails(), .ports = ports, .timeout = settings_.timeout});
  const std::vector<Reply> replies = ask_all(orders, "opening the port");
  for (std::size_t end = 0; end < ends_; ++end) {
    for (std::size_t rail = 0; rail < results_.size(); ++rail) {
      results_[rail].ports.push_back(ends[end].at(rail));
      results_[rail].opened.push_back(replies[end].ports.at(rail));
    }
  }
  connect();
}

std::vector<int> Exercise::all_rails() const {
  std::vector<int> rails(results_.size());
  std::iota(rails.begin(), rails.end(), 0);
  return rails;
}

std::vector<int> Exercise::working(std::vector<int> rails) {
  std::erase_if(rails, [&](int rail) { return !result(rail).is_working(); });
  return rails;
}

std::vector<Reply> Exercise::ask_all(const std::vector<Order>& orders, std::string_view step) {
  std::vector<Reply> replies = exchange_(orders);
  for (std::size_t end = 0; end < ends_; ++end) {
    for (std::size_t place = 0; place < orders[end].rails.size(); ++place) {
      const PortReply& reply = replies[end].ports.at(place);
      RailResult& rail = result(orders[end].rails[place]);
      if (!rail.is_working()) continue;
      if (!reply.obstacle.empty()) {
        rail.blocked_end = end;
        rail.obstacle = reply.obstacle;
      } else if (!reply.error.empty()) {
        rail.failure = {.kind = FailureKind::message,
                        .check = Check::rdma,
                        .step = std::string(step),
                        .message = reply.error};
      } else if (reply.wrong) {
        rail.wrong = reply.wrong;
        rail.wrong->check = Check::rdma;
        rail.wrong->step = step;
      }
    }
  }
  return replies;
}

Reply Exercise::ask(std::size_t end, const Order& order, std::string_view step) {
  std::vector<Order> orders(ends_);
  orders[end] = order;
  return ask_all(orders, step)[end];
}

void Exercise::connect() {
  std::vector<Order> orders(ends_, {.verb = Verb::connect, .rails = working(all_rails())});
  for (std::size_t end = 0; end < ends_; ++end) {
    for (const int rail : orders[end].rails)
      orders[end].endpoints.push_back(result(rail).opened[ends_ - 1 - end].endpoint);
  }
  ask_all(orders, "connecting the ports");
}

/// Returns the time on each rail whose data arrived intact.
std::map<int, Seconds> Exercise::transfer_once(const std::vector<int>& rails, Direction direction,
                                               bool small) {
  const bool writes = direction == Direction::push;
  const std::string_view step = writes ? "RDMA write" : "RDMA read";
  settings_.seed += static_cast<std::uint32_t>(results_.size());
  Order order{.verb = Verb::fill,
              .rails = working(rails),
              .direction = direction,
              .small = small,
              .seed = settings_.seed,
              .timeout = settings_.timeout};
  if (order.rails.empty()) return {};
  ask(writes ? 0 : ends_ - 1, order, step);

  order.verb = Verb::transfer;
  const Reply timed = ask(0, order, step);
  std::map<int, Seconds> times;
  for (std::size_t place = 0; place < order.rails.size(); ++place)
    times[order.rails[place]] = timed.ports[place].time;

  order.verb = Verb::verify;
  order.rails = working(rails);
  ask(writes ? ends_ - 1 : 0, order, step);
  std::erase_if(times, [&](const auto& each) { return !result(each.first).is_working(); });
  return times;
}

void Exercise::take_figure(const std::vector<int>& rails, Metric metric, Direction direction) {
  constexpr int fewest_samples = 3;
  constexpr Seconds budget{0.5};
  const bool small = is_latency(metric);
  const auto deadline = after(budget);
  std::map<int, measure::Samples> samples;
  for (int taken = 0; taken < (small ? 1 : settings_.samples) &&
                      (taken < fewest_samples || Clock::now() < deadline);
       ++taken) {
    for (const auto& [rail, time] : transfer_once(rails, direction, small))
      samples[rail].add(small ? time.count() * 1e6 : (result(rail).ports.front().size / time).gbps);
  }
  for (const auto& [rail, taken] : samples) {
    RailResult& own = result(rail);
    Measurement& figure = own.figures.emplace_back(Measurement{.metric = metric, .verified = true});
    taken.summarise(figure);
    if (own.uses_host_memory()) figure.variant = Variant::host_memory;
    if (small) continue;
    figure.direction = direction;
    figure.bytes = own.ports.front().size;
  }
}

void Exercise::measure(const std::vector<int>& rails) {
  for (const int rail : rails) result(rail).figures.clear();
  // The small messages go first, and so also wake the link and the adapter's caches.
  take_figure(rails, Metric::rdma_latency, Direction::push);
  take_figure(rails, Metric::rdma, Direction::push);
  take_figure(rails, Metric::rdma, Direction::pull);
}

std::vector<HostState> Exercise::count() {
  std::vector<HostState> ends;
  for (const Reply& reply :
       exchange_(std::vector<Order>(ends_, {.verb = Verb::count, .rails = all_rails()}))) {
    HostState& end = ends.emplace_back();
    std::ranges::transform(reply.ports, std::back_inserter(end.nics), &PortReply::state);
  }
  return ends;
}

}  // namespace gpuvet::rdma
