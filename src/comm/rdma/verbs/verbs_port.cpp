#include "comm/rdma/verbs/verbs_port.hpp"

#include <cstring>

#include "comm/nccl/settings.hpp"
#include "comm/rdma/verbs/gid.hpp"
#include "comm/rdma/verbs/library.hpp"
#include "model/values/text.hpp"

namespace gpuvet::rdma {
namespace {

template <class Object>
using VerbsObject = std::unique_ptr<Object, int (*)(Object*)>;

[[noreturn]] void refuse_set_up(std::string_view call, int error, std::string_view cure) {
  throw CannotSetUp(
      fmt::format("{} failed ({}); {}", call, std::generic_category().message(error), cure));
}

template <class Object>
VerbsObject<Object> created(Object* object, int (*destroy)(Object*), std::string_view call) {
  if (object != nullptr) return {object, destroy};
  const int error = errno;
  refuse_set_up(
      call, error,
      error == ENOMEM
          ? locked_memory_cure
          : "the adapter may lack reliable connections (RC); `ibv_rc_pingpong` tries them too");
}

VerbsObject<ibv_context> open_adapter(const std::string& name) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(verbs().get_device_list(&count),
                                                                  verbs().free_device_list);
  for (ibv_device* device : std::span(list.get(), list ? static_cast<std::size_t>(count) : 0)) {
    if (static_cast<const char*>(device->name) != name) continue;
    if (device->transport_type != IBV_TRANSPORT_IB)
      throw CannotSetUp(
          "it is neither InfiniBand nor RoCE, and so has no queue pairs of the kind that gpuvet "
          "uses");
    if (ibv_context* context = verbs().open_device(device)) return {context, verbs().close_device};
    refuse_set_up("ibv_open_device", errno, "let this user or container open /dev/infiniband");
  }
  throw CannotSetUp(
      "libibverbs does not list it; give the container /dev/infiniband, or load ib_uverbs and "
      "install ibverbs-providers");
}

class VerbsPort final : public Port {
 public:
  VerbsPort(const std::string& name, NcclSettings settings, driver::Host& host)
      : settings_(std::move(settings)),
        adapter_(split(name, ':').front()),
        number_(parse_number<std::uint8_t>(name.substr(std::min(adapter_.size() + 1, name.size())))
                    .value_or(1)),
        context_(open_adapter(adapter_)),
        domain_(created(verbs().alloc_pd(context_.get()), verbs().dealloc_pd, "ibv_alloc_pd")),
        completions_(created(verbs().create_cq(context_.get(), 1, nullptr, nullptr, 0),
                             verbs().destroy_cq, "ibv_create_cq")),
        queue_pair_(make_queue_pair()) {
    // The library takes the older, shorter structure, with which today's one starts.
    if (const int error = verbs().query_port(context_.get(), number_,
                                             reinterpret_cast<_compat_ibv_port_attr*>(&facts_)))
      refuse_set_up("ibv_query_port", error, "see `ibv_devinfo`");
    if (is_roce()) gid_index_ = choose_gid(gid_table(host), settings_);
  }

  int register_memory(const measure::Region& buffer, int dma_buf) override {
    // NCCL and perftest also relax the ordering, without which some CPUs halve the rate.
    constexpr int access = remote_access | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;
    address_ = buffer.on_host() ? reinterpret_cast<std::uintptr_t>(buffer.host) : buffer.address;
    if (dma_buf == no_dma_buf) {
      memory_.reset(verbs().reg_mr_iova2(domain_.get(), reinterpret_cast<void*>(address_),
                                         buffer.size.count, address_, access));
    } else if (verbs().reg_dmabuf_mr == nullptr) {
      return EOPNOTSUPP;
    } else {
      memory_.reset(
          verbs().reg_dmabuf_mr(domain_.get(), 0, buffer.size.count, address_, dma_buf, access));
    }
    return memory_ ? 0 : std::max(errno, 1);
  }

  Endpoint endpoint() const override {
    const GidEntry own = gid_at(gid_index_);
    return {queue_pair_->qp_num, facts_.lid, {own.address.begin(), own.address.end()},
            facts_.active_mtu,   address_,   memory_->rkey};
  }

  void connect(const Endpoint& far) override {
    far_ = far;
    ibv_qp_attr attributes{};
    attributes.port_num = number_;
    attributes.pkey_index = setting<std::uint16_t>("NCCL_IB_PKEY");
    attributes.qp_access_flags = remote_access;
    move_to(IBV_QPS_INIT, attributes, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);

    attributes.ah_attr = route_to(far);
    attributes.path_mtu = std::min(facts_.active_mtu, static_cast<ibv_mtu>(far.mtu));
    attributes.dest_qp_num = far.queue_pair;
    attributes.max_dest_rd_atomic = 1;
    move_to(IBV_QPS_RTR, attributes,
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    // A try lasts 4.096 us times 2^15, which is 0.13 s, so a dead link shows within seconds. With
    // the usual count of 7, SoftRoCE tries for ever.
    attributes.timeout = 15;
    attributes.retry_cnt = 6;
    attributes.max_rd_atomic = 1;
    move_to(IBV_QPS_RTS, attributes,
            IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                IBV_QP_MAX_QP_RD_ATOMIC);
  }

  void post(const WorkRequest& request) override {
    ibv_sge piece{address_ + request.local.count, static_cast<std::uint32_t>(request.size.count),
                  memory_->lkey};
    ibv_send_wr work{};
    work.sg_list = &piece;
    work.num_sge = 1;
    work.opcode = request.direction == Direction::push ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    work.send_flags = IBV_SEND_SIGNALED;
    work.wr.rdma.remote_addr = far_.memory + request.remote.count;
    work.wr.rdma.rkey = far_.key;
    ibv_send_wr* refused = nullptr;
    refusal_ = ibv_post_send(queue_pair_.get(), &work, &refused);
  }

  std::optional<WorkCompletion> poll() override {
    ibv_wc done{};
    const int count = ibv_poll_cq(completions_.get(), 1, &done);
    if (count > 0) return WorkCompletion{done.status, done.vendor_err};
    if (count < 0 || refusal_ != 0)
      return WorkCompletion{IBV_WC_GENERAL_ERR, static_cast<std::uint32_t>(refusal_)};
    return std::nullopt;
  }

  Seconds now() const override { return std::chrono::steady_clock::now().time_since_epoch(); }

 private:
  static constexpr int remote_access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

  bool is_roce() const { return facts_.link_layer == IBV_LINK_LAYER_ETHERNET; }

  template <class Number>
  Number setting(const std::string& name) const {
    return static_cast<Number>(number_of_setting(settings_, name).value_or(0));
  }

  VerbsObject<ibv_qp> make_queue_pair() const {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = completions_.get();
    wanted.cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1};
    wanted.qp_type = IBV_QPT_RC;
    return created(verbs().create_qp(domain_.get(), &wanted), verbs().destroy_qp, "ibv_create_qp");
  }

  GidEntry gid_at(int index) const {
    ibv_gid gid{};
    if (verbs().query_gid(context_.get(), number_, index, &gid) != 0) return {};
    return {std::to_array(gid.raw)};
  }

  std::vector<GidEntry> gid_table(driver::Host& host) const {
    std::vector<GidEntry> table;
    for (int index = 0; index < facts_.gid_tbl_len; ++index) {
      GidEntry& gid = table.emplace_back(gid_at(index));
      if (gid.address == GidEntry{}.address) continue;
      const auto type = host.read(fmt::format(
          "/sys/class/infiniband/{}/ports/{}/gid_attrs/types/{}", adapter_, number_, index));
      gid.roce_version = contains(type.value_or(""), "v2") ? 2 : 1;
    }
    return table;
  }

  ibv_ah_attr route_to(const Endpoint& far) const {
    ibv_ah_attr route{};
    route.port_num = number_;
    route.dlid = static_cast<std::uint16_t>(far.lid);
    route.sl = setting<std::uint8_t>("NCCL_IB_SL");
    if (!is_roce() && (facts_.flags & IBV_QPF_GRH_REQUIRED) == 0) return route;
    route.is_global = 1;
    std::memcpy(&route.grh.dgid, far.gid.data(), std::min(far.gid.size(), sizeof route.grh.dgid));
    route.grh.sgid_index = static_cast<std::uint8_t>(gid_index_);
    route.grh.hop_limit = 255;
    route.grh.traffic_class = setting<std::uint8_t>("NCCL_IB_TC");
    return route;
  }

  void move_to(ibv_qp_state state, ibv_qp_attr attributes, int changed) const {
    attributes.qp_state = state;
    const int error = verbs().modify_qp(queue_pair_.get(), &attributes, changed | IBV_QP_STATE);
    if (error == 0) return;
    // On RoCE this call asks the network for the other end's MAC address.
    if (has(std::array{ETIMEDOUT, EHOSTUNREACH, ENETUNREACH}, error))
      throw Unreachable(fmt::format("ibv_modify_qp found no way to the other end from GID {} ({})",
                                    gid_index_, std::generic_category().message(error)));
    refuse_set_up(
        "ibv_modify_qp", error,
        is_roce() ? fmt::format(
                        "give the port an IP address, or set NCCL_IB_GID_INDEX to another than {}",
                        gid_index_)
                  : "check NCCL_IB_PKEY and NCCL_IB_SL");
  }

  NcclSettings settings_;
  std::string adapter_;
  std::uint8_t number_;
  VerbsObject<ibv_context> context_;
  VerbsObject<ibv_pd> domain_;
  VerbsObject<ibv_mr> memory_{nullptr, verbs().dereg_mr};
  VerbsObject<ibv_cq> completions_;
  VerbsObject<ibv_qp> queue_pair_;
  ibv_port_attr facts_{};
  int gid_index_ = 0;
  std::uint64_t address_ = 0;
  Endpoint far_;
  int refusal_ = 0;  ///< the errno of the last post
};

}  // namespace

OpenPort verbs_ports(driver::Host& host) {
  return [&host](const std::string& name) {
    return std::make_unique<VerbsPort>(
        name, nccl::user_settings(process::current_environment(), host), host);
  };
}

}  // namespace gpuvet::rdma
