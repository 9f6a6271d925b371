#include "comm/rdma/node_ports.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "discover/sysfs.hpp"
#include "measure/verify.hpp"
#include "model/values/clock.hpp"
#include "model/values/statistics.hpp"
#include "model/values/text.hpp"

namespace gpuvet::rdma {
namespace {

constexpr Bytes small_message{8};
constexpr std::size_t small_messages = 16;

/// The part of the source (0) or the target (1) that an order's transfer covers.
measure::Region half_of(const measure::Region& buffer, std::uint64_t half, const Order& order) {
  const Bytes size = buffer.size / 2;
  return buffer.slice(size * half, order.small ? small_message * small_messages : size);
}

/// Each rail has data of its own, so that a transfer that reaches the wrong port shows.
kernels::Pattern pattern_of(const Order& order, std::size_t place) {
  return {order.seed + static_cast<kernels::Word>(order.rails[place]), kernels::Fill::bits, 0};
}

std::optional<Defect> verify_target(const measure::Region& target, kernels::Pattern pattern) {
  // An adapter reports a transfer as done while its last words can still be crossing PCIe. So only
  // what a second look finds wrong counts.
  std::optional<Defect> wrong = measure::verify(target, pattern);
  if (wrong) wrong = measure::verify(target, pattern);
  if (wrong && !target.on_host())
    wrong->bad_memory = measure::find_bad_memory({&target, 1}, ~pattern.seed);
  return wrong;
}

/// The messages of one port, each posted when the one before is complete.
class MessageSeries {
 public:
  MessageSeries(Port& port, Bytes half, const Order& order)
      : port_(port),
        half_(half),
        size_(order.small ? small_message : half),
        count_(order.small ? small_messages : 1),
        direction_(order.direction) {}

  /// Returns whether it is over.
  bool advance() {
    if (is_over()) return true;
    if (!posted_) {
      const Bytes source = size_ * times_.size();
      const Bytes target = half_ + source;
      const bool writes = direction_ == Direction::push;
      posted_ = port_.now();
      port_.post({direction_, writes ? source : target, writes ? target : source, size_});
    }
    const std::optional<WorkCompletion> done = port_.poll();
    if (!done) return false;
    if (done->status != 0) failed_ = done;
    times_.push_back((port_.now() - *std::exchange(posted_, std::nullopt)).count());
    return is_over();
  }

  void report(PortReply& reply, Seconds timeout) const {
    if (failed_) {
      // logs/signatures/verbs.toml decodes this line, as it does those of other programs.
      reply.error = fmt::format("work completion with status {} and vendor error {:#x}",
                                failed_->status, failed_->vendor_error);
    } else if (!is_over()) {
      reply.error = fmt::format("no work completion within {:.3g} s", timeout.count());
    } else {
      reply.time = Seconds(median(times_));
    }
  }

 private:
  bool is_over() const { return failed_ || times_.size() == count_; }

  Port& port_;
  Bytes half_;
  Bytes size_;
  std::size_t count_;
  Direction direction_;
  std::optional<Seconds> posted_;
  std::vector<double> times_;
  std::optional<WorkCompletion> failed_;
};

}  // namespace

void NodePorts::take_gpu_memory(Rail& rail) {
  measure::GpuContext& gpu = find_gpu_(rail.asked);
  const Bytes size = rail.asked.size * 2;
  rail.on_gpu = gpu.context().allocate(size);
  if (!rail.on_gpu) return;
  rail.buffer = {&gpu, rail.on_gpu.get(), nullptr, size};
  int descriptor = Port::no_dma_buf;
  if (gpu.context()
          .enter()
          .mem_get_handle_for_address_range(&descriptor, rail.on_gpu.get(), size.count,
                                            cu::range_handle_dma_buf, 0)
          .ok())
    rail.dma_buf = {descriptor, [descriptor] { close(descriptor); }};
}

void NodePorts::open_one(Rail& rail, PortReply& reply) {
  if (rail.asked.gpu && !rail.on_gpu)
    throw CannotSetUp("its GPU has no room for a buffer; stop what else uses that GPU");
  rail.port = open_port_(rail.asked.name);
  const auto registers = [&](Registration way, int dma_buf) {
    const int error = rail.port->register_memory(rail.buffer, dma_buf);
    reply.registration = way;
    if (error != 0)
      reply.refusal += fmt::format("{}by {}: {}", reply.refusal.empty() ? "" : "; ", name_of(way),
                                   std::generic_category().message(error));
    return error == 0;
  };
  if (rail.dma_buf && registers(Registration::dma_buf, rail.dma_buf.get())) return;
  if (rail.on_gpu && registers(Registration::peermem, Port::no_dma_buf)) return;

  // Registering touches the pages first, and so puts them on this thread's NUMA node.
  host_.bind_to_cpus(discover::cpus_near_port(host_, rail.asked.name));
  const Bytes size = rail.asked.size * 2;
  void* const pages =
      mmap(nullptr, size.count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw CannotSetUp("the host has no room for a buffer");
  rail.on_host = {pages, [pages, size] { munmap(pages, size.count); }};
  rail.buffer = {nullptr, 0, static_cast<std::byte*>(pages), size};
  reply.registration = Registration::host;
  if (const int error = rail.port->register_memory(rail.buffer, Port::no_dma_buf))
    throw CannotSetUp(fmt::format("ibv_reg_mr failed ({}); {}",
                                  std::generic_category().message(error), locked_memory_cure));
}

/// An adapter's firmware takes milliseconds for each object, so the ports open side by side.
void NodePorts::open(const Order& order, Reply& reply) {
  rails_.clear();
  rails_.resize(order.ports.size());
  std::vector<std::function<void()>> jobs;
  for (std::size_t place = 0; place < rails_.size(); ++place) {
    Rail& own = rails_[place];
    own.asked = order.ports[place];
    if (own.asked.gpu) take_gpu_memory(own);
    jobs.emplace_back([this, &own, &answer = reply.ports[place]] {
      try {
        open_one(own, answer);
        answer.endpoint = own.port->endpoint();
      } catch (const std::exception& error) {
        answer.obstacle = what_happened(error);
      }
    });
  }
  host_.run_together(jobs);
}

/// On RoCE, looking for an end that does not answer takes a second, so this too is side by side.
void NodePorts::connect(const Order& order, Reply& reply) {
  std::vector<std::function<void()>> jobs;
  jobs.reserve(order.rails.size());
  for (std::size_t place = 0; place < order.rails.size(); ++place) {
    jobs.emplace_back([&, place] {
      try {
        rail(order, place).port->connect(order.endpoints.at(place));
      } catch (const Unreachable& error) {
        reply.ports[place].error = error.what();
      } catch (const std::exception& error) {
        reply.ports[place].obstacle = what_happened(error);
      }
    });
  }
  host_.run_together(jobs);
}

/// One thread drives all ports, so they start within microseconds of each other.
void NodePorts::transfer(const Order& order, Reply& reply) {
  std::vector<MessageSeries> all;
  all.reserve(order.rails.size());
  for (std::size_t place = 0; place < order.rails.size(); ++place)
    all.emplace_back(*rail(order, place).port, rail(order, place).asked.size, order);
  const auto all_over = [&] {
    return std::ranges::count_if(all, &MessageSeries::advance) == std::ssize(all);
  };
  // The host's own wait would sleep, and on the simulator would not let real time pass.
  for (const auto deadline = after(order.timeout);; std::this_thread::yield()) {
    // The clock is read first, so that a process that was stopped for a while looks once more.
    const bool late = Clock::now() >= deadline;
    if (all_over() || late) break;
  }
  for (std::size_t place = 0; place < all.size(); ++place)
    all[place].report(reply.ports[place], order.timeout);
}

Reply NodePorts::execute(const Order& order) {
  Reply reply{std::vector<PortReply>(order.rails.size())};
  if (order.verb == Verb::open) open(order, reply);
  if (order.verb == Verb::connect) connect(order, reply);
  if (order.verb == Verb::transfer) transfer(order, reply);
  for (std::size_t place = 0; place < order.rails.size(); ++place) {
    const Rail& own = rail(order, place);
    PortReply& answer = reply.ports[place];
    if (order.verb == Verb::count)
      answer.state = discover::nic_state(host_, {.name = own.asked.name});
    if (order.verb == Verb::verify)
      answer.wrong = verify_target(half_of(own.buffer, 1, order), pattern_of(order, place));
    if (order.verb != Verb::fill) continue;
    measure::fill(half_of(own.buffer, 0, order), pattern_of(order, place));
    if (!own.buffer.on_host()) own.buffer.owner->wait(own.buffer.owner->main());
  }
  return reply;
}

}  // namespace gpuvet::rdma
