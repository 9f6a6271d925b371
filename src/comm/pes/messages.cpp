#include "comm/pes/messages.hpp"

#include <fmt/format.h>

#include "model/json/fields.hpp"

namespace gpuvet::pes {

GPUVET_JSON_FIELDS(Span, start, size)
GPUVET_JSON_FIELDS(Call, verb, origin, way, form, peer, value, at, source, seed, backdrop, around,
                   to_the_end, together, piece, scope, serial, count)
GPUVET_JSON_FIELDS(Answer, value, count, bytes, time, bad_words, first_bad, bits, outside)

namespace {

/// The PEs start beside the worker, and the driver serves one process at a time.
constexpr double start_turns = 5;

using UniqueId = std::vector<std::uint8_t>;

/// It holds only one of these.
struct PeRequest {
  std::optional<Bytes> heap;
  std::optional<UniqueId> id;
  Script script;
  bool close = false;
};
GPUVET_JSON_FIELDS(PeRequest, heap, id, script, close)

struct PeReply {
  UniqueId id;
  Answers answers;
};
GPUVET_JSON_FIELDS(PeReply, id, answers)

class HelperTeam final : public Team {
 public:
  HelperTeam(process::HelperGroup pes, const Job& job)
      : pes_(std::move(pes)),
        timeout_(job.timeout),
        start_timeout_(job.timeout * start_turns * (job.patient ? 2 : 1)) {}

  std::vector<Answers> run(const std::vector<Script>& scripts) override {
    const Call first = scripts[0].empty() ? Call{.verb = Verb::quiet} : scripts[0][0];
    // NVSHMEM reads its settings when it makes the ID, so the heap's size must come first.
    if (first.verb == Verb::init) ask_all({.id = ask_all({.heap = first.at.size}).id});

    std::vector<std::string> requests;
    requests.reserve(scripts.size());
    for (const Script& script : scripts)
      requests.push_back(script.empty() ? "" : json::line_of(PeRequest{.script = script}));
    const bool starting = first.verb == Verb::open || first.verb == Verb::init;
    std::vector<Answers> said;
    for (const std::string& reply : pes_.exchange(requests, starting ? start_timeout_ : timeout_))
      said.push_back(reply.empty() ? Answers{} : json::parse<PeReply>(reply).answers);
    return said;
  }

  void set_deadline(Clock::time_point deadline) override { pes_.set_deadline(deadline); }

  process::Helpers hand_over() override {
    ask_all({.close = true});
    return pes_.release();
  }

 private:
  /// Returns PE 0's reply.
  PeReply ask_all(const PeRequest& request) {
    const std::vector requests(pes_.size(), json::line_of(request));
    return json::parse<PeReply>(pes_.exchange(requests, start_timeout_).front());
  }

  process::HelperGroup pes_;
  Seconds timeout_;
  Seconds start_timeout_;
};

}  // namespace

std::unique_ptr<Team> team_of(process::HelperGroup pes, const Job& job) {
  return std::make_unique<HelperTeam>(std::move(pes), job);
}

process::Service service_of(PeHandlers handlers) {
  return [handlers = std::move(handlers)](std::string_view line) {
    const auto request = json::parse<PeRequest>(line);
    PeReply reply;
    if (request.heap) {
      const std::string id = handlers.prepare(*request.heap);
      reply.id.assign(id.begin(), id.end());
    }
    if (request.id) handlers.take_id({request.id->begin(), request.id->end()});
    if (!request.script.empty()) reply.answers = handlers.perform(request.script);
    if (request.close && handlers.close) handlers.close();
    return json::line_of(reply);
  };
}

std::string protocol_name() { return fmt::format("gpuvet-pe {} (protocol 3)", GPUVET_VERSION); }

}  // namespace gpuvet::pes
