#include "measure/gated_timer.hpp"

#include <atomic>

namespace gpuvet::measure {
namespace {

constexpr std::chrono::milliseconds gate_timeout{50};

/// The destructor opens the gate, so that an exception cannot leave a kernel spinning.
class Gate {
 public:
  explicit Gate(Queue queue)
      : flag_(*reinterpret_cast<kernels::Word*>(queue.device->flag().host)),
        ticket_(flag_.load() + 1) {
    GpuContext& device = *queue.device;
    const auto timeout =
        static_cast<kernels::Count>(std::chrono::nanoseconds(gate_timeout).count());
    device.launch(queue.stream, {}, {},
                  kernels::GateArgs{device.reach(device.flag()), ticket_, timeout});
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { flag_.store(ticket_); }

 private:
  std::atomic_ref<kernels::Word> flag_;
  kernels::Word ticket_;
};

/// Two events of one context: time cannot be measured across contexts.
class Span {
 public:
  Span(Queue queue, std::size_t slot)
      : queue_(queue),
        start_(queue.device->event(2 * slot)),
        end_(queue.device->event(2 * slot + 1)) {}

  void start() const { record(start_); }
  void end() const { record(end_); }

  Seconds elapsed() const {
    float milliseconds = 0;
    enter().event_elapsed_time(&milliseconds, start_, end_).check(queue_.device->gpu());
    return Seconds{std::max(static_cast<double>(milliseconds) / 1000, 1e-12)};
  }

 private:
  const cu::Table& enter() const { return queue_.device->context().enter(); }
  void record(cu::Event event) const {
    enter().event_record(event, queue_.stream).check(queue_.device->gpu());
  }

  Queue queue_;
  cu::Event start_;
  cu::Event end_;
};

}  // namespace

Times GatedTimer::time(std::span<const Timed> work, bool blocks) {
  const Queue leader = work.front().queue;
  const auto followers = work.subspan(1);
  std::vector<Span> spans;
  std::map<const GpuContext*, std::size_t> slots{{leader.device, 1}};
  for (const Timed& each : work) spans.emplace_back(each.queue, slots[each.queue.device]++);
  const Span whole = followers.empty() ? spans.front() : Span(leader, 0);

  driver::Host& host = leader.device->host();
  const Seconds closed = host.now();
  {
    std::optional<Gate> gate;
    if (gated_ && !blocks && expiries_ < 2) gate.emplace(leader);
    if (!followers.empty()) whole.start();
    for (const Timed& each : followers) order(leader, each.queue);
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (work[i].before) work[i].before();
      spans[i].start();
      work[i].enqueue();
      spans[i].end();
    }
    for (const Timed& each : followers) order(each.queue, leader);
    if (!followers.empty()) whole.end();
    // A driver that makes some call wait for the gate would cost its timeout every time.
    if (gate) expiries_ = host.now() - closed > gate_timeout ? expiries_ + 1 : 0;
  }
  // The leading stream is waited for last. It waits for the others, and would be blamed for their
  // hang.
  for (const Timed& each : followers) each.queue.device->wait(each.queue.stream);
  leader.device->wait(leader.stream);

  Times times{{}, whole.elapsed()};
  for (const Span& span : spans) times.each.push_back(span.elapsed());
  return times;
}

}  // namespace gpuvet::measure
