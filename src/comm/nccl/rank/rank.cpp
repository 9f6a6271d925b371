#include "comm/nccl/rank/rank.hpp"

#include "comm/nccl/settings.hpp"
#include "comm/nccl/shared_memory.hpp"
#include "driver/devices.hpp"
#include "kernels/nccl.hpp"
#include "model/values/text.hpp"

namespace gpuvet::nccl {

Reply Rank::execute(const Order& order) {
  try {
    Reply reply = perform(order);
    add_log(reply);
    return reply;
  } catch (const driver::CallError& error) {
    throw process::HelperError(driver::failure_from(platform_.cuda, error));
  } catch (const measure::Hang&) {
    throw process::HelperError(
        {.kind = FailureKind::hang, .message = "its GPU never finished the work"});
  } catch (const measure::NoRoom& error) {
    throw process::HelperError({.code = cu::error::out_of_memory, .message = error.what()});
  }
}

Reply Rank::perform(const Order& order) {
  switch (order.verb) {
    case Verb::start:
      platform_.cuda.init(0).check(-1);
      break;
    case Verb::open:
      return open(order);
    case Verb::join:
      if (order.small_buffers) library_.configure(share_.rank, small_buffer_settings());
      if (order.without_cumem_host)
        library_.configure(share_.rank, {{"NCCL_CUMEM_HOST_ENABLE", "0"}});
      library_.init(device_.value(), {order.id.begin(), order.id.end()}, share_.ranks);
      break;
    case Verb::fill:
      share_.metric = order.metric;
      share_.seed = order.seed;
      share_.send = buffers_.at(0).slice({}, order.size);
      share_.receive = buffers_.at(1).slice({}, order.size);
      iterations_ = order.iterations;
      fill_input(share_);
      // A GPU that has stopped shows here, before the others wait for it.
      share_.send.owner->wait(share_.send.owner->main());
      break;
    case Verb::launch:
      library_.launch({share_.metric, share_.send.address, share_.receive.address, share_.send.size,
                       iterations_});
      break;
    case Verb::finish:
      return {.time = library_.finish(), .wrong = verify_output(share_)};
  }
  return {};
}

Reply Rank::open(const Order& order) {
  static constexpr std::array used{kernels::FillArgs::kernel, kernels::VerifyArgs::kernel,
                                   kernels::FillAddendsArgs::kernel,
                                   kernels::VerifyAddendsArgs::kernel};
  share_ = {.rank = order.rank, .ranks = order.ranks};
  loaded_ = library_.load();
  gpu_.uuid = order.uuid;
  device_.emplace(platform_, gpu_, measure::GpuContext::Limits{gib(64), false}, used, abandoned_);
  // The exercise decides when a rank has hung, since it alone can tell a stuck rank from those that
  // wait for it.
  device_->set_deadline(order.timeout * 10);
  loaded_.cumem_host = library_.try_cumem_host(*device_);
  loaded_.by_sockets = needs_sockets(loaded_, order.mode.reach);
  loaded_.by_network = order.mode.reach == Reach::own_adapters;
  library_.configure(order.rank, own_settings(loaded_, order.rank, order.mode));
  log_ = logs::NcclLog(loaded_);
  buffers_ = device_->regions(measure::Place::gpu, 2, order.size, order.size / 16);
  const std::string id = order.rank == 0 ? library_.unique_id() : "";
  return {.id = {id.begin(), id.end()}, .room = buffers_.front().size, .setup = loaded_};
}

void Rank::add_log(Reply& reply) {
  const std::string text = library_.take_log();
  bool news = false;
  for (const std::string_view line : split(text, '\n')) news = log_.read(line) || news;
  reply.algorithm = log_.algorithm();
  if (!news) return;
  reply.setup = log_.setup();
  // The log would give gpuvet's own settings among the user's.
  reply.setup->settings = loaded_.settings;
  reply.setup->version = loaded_.version;
}

}  // namespace gpuvet::nccl
