// The `peer` check: data crosses between two GPUs whole, directly and through the host.

#include "checks/table.hpp"
#include "measure/flows.hpp"

namespace gpuvet::checks {
namespace {

using namespace measure;

/// Small enough that both links are soon at work, and few enough to fit behind the gate.
Bytes pipeline_chunk(const StepContext& context, Bytes size) {
  return std::max(size / 128, std::min(size / 4, context.scaled(mib(4)))).rounded_up(cell_size);
}

void measure_peer(StepContext& context) {
  const Step& step = context.step();
  GpuContext& first = context.device(0);
  GpuContext& second = context.device(1);
  const bool duplex = step.metric == Metric::peer_duplex;
  const auto here = context.buffers(first, Place::gpu, duplex ? 2 : 1);
  const auto there = context.buffers(second, Place::gpu, duplex ? 2 : 1);
  context.connect();
  const auto flow = [&](const Region& to, const Region& from) {
    GpuContext& worker = step.direction == Direction::push ? *from.owner : *to.owner;
    return copy_flow({from.owner->gpu(), to.owner->gpu()}, main_queue(worker), step.engine, to,
                     from);
  };
  std::vector flows{flow(there.front(), here.front())};
  if (duplex) flows.push_back(flow(here.back(), there.back()));
  measure_flows(context, flows);
}

/// Every GPU sends to the one half-way round, and so receives from one too.
void measure_all_pairs_at_once(StepContext& context) {
  const std::size_t count = context.step().gpus.size();
  std::vector<std::vector<Region>> buffers;
  buffers.reserve(count);
  for (std::size_t place = 0; place < count; ++place)
    buffers.push_back(context.buffers(context.device(place), Place::gpu, 2));
  std::vector<Flow> flows;
  for (std::size_t from = 0; from < count; ++from) {
    const std::size_t to = (from + count / 2) % count;
    if (to == from || !context.connect(from, to)) continue;
    GpuContext& sender = context.device(from);
    flows.push_back(copy_flow({sender.gpu(), context.device(to).gpu()}, main_queue(sender),
                              Engine::copy, buffers[to].back(), buffers[from].front()));
  }
  if (flows.size() > 1) measure_flows(context, flows);
}

/// The other GPUs' copy engines do the work, so that the copies do not queue behind one another.
void measure_one_with_all(StepContext& context) {
  // Without a switch, a GPU has room for only eight peers, and it may have two already.
  const std::size_t count = context.step().gpus.size();
  const std::size_t others = std::min<std::size_t>(count - 1, count % 2 == 0 ? 7 : 6);
  if (others < 2) return;
  const auto at_hub = context.buffers(context.device(0), Place::gpu, others);
  std::vector<Flow> flows;
  for (std::size_t place = 1; place <= others; ++place) {
    if (!context.connect(place, 0)) continue;
    GpuContext& other = context.device(place);
    Region from = context.buffers(other, Place::gpu, 1).front();
    Region to = at_hub[place - 1];
    if (context.step().variant == Variant::one_to_all) std::swap(from, to);
    flows.push_back(
        copy_flow({from.owner->gpu(), to.owner->gpu()}, main_queue(other), Engine::copy, to, from));
  }
  if (flows.size() < 2) return;
  measure_flows(context, flows);
  for (Measurement& figure : context.seen.measurements) figure.gpus.resize(1);
}

void measure_peer_latency(StepContext& context) {
  const Region source = context.buffers(context.device(0), Place::gpu, 1).front();
  context.connect();
  measure_read_latency(context, context.device(1), source);
}

void measure_staged(StepContext& context) {
  const Step& step = context.step();
  const Queue down = main_queue(context.device(0));
  const Queue up = side_queue(context.device(1));
  const Region source = context.buffers(*down.device, Place::gpu, 1).front();
  const Region relay = context.buffers(*down.device, Place::host, 1).front();
  const Region target = context.buffers(*up.device, Place::gpu, 1).front();
  const auto move = [&](Bytes offset, Bytes size) {
    const Bytes chunk = step.metric == Metric::staged ? pipeline_chunk(context, size) : size;
    for (Bytes at = offset; at < offset + size; at = at + chunk) {
      const Bytes length = std::min(chunk, offset + size - at);
      copy(down, step.engine, relay.slice(at, length), source.slice(at, length));
      order(down, up);
      copy(up, step.engine, target.slice(at, length), relay.slice(at, length));
    }
    order(up, down);
  };
  measure_flows(context, std::array{Flow{step.gpus, down, {source}, target, move, relay}});
}

}  // namespace

void run_peer(StepContext& context) {
  const Metric metric = context.step().metric;
  if (metric == Metric::peer_together) {
    const bool pairs = context.step().variant == Variant::usual;
    return pairs ? measure_all_pairs_at_once(context) : measure_one_with_all(context);
  }
  if (scope_of(metric) == Scope::staged) return measure_staged(context);
  is_latency(metric) ? measure_peer_latency(context) : measure_peer(context);
}

}  // namespace gpuvet::checks
