#pragma once

// What the exercise and a rank say to each other, a line of JSON each.

#include "comm/nccl/job.hpp"

namespace gpuvet::nccl {

enum class Verb {
  start,   ///< start the driver, ahead of any job
  open,    ///< load NCCL, make a context, and take two buffers of at most `size`
  join,    ///< make the communicator
  fill,    ///< write the input of a collective, and clear its output
  launch,  ///< queue that collective
  finish,  ///< wait for it, and check every element
};
constexpr auto names_of(Verb) { return names("start", "open", "join", "fill", "launch", "finish"); }

struct Order {
  Verb verb = Verb::open;
  Bytes size;

  // To open.
  int rank = 0;
  int ranks = 0;
  std::string uuid;
  Mode mode;
  Seconds timeout{};

  // To join. Both ends of a connection must lay its buffer out alike, so all ranks get the same.
  std::vector<std::uint8_t> id;
  bool small_buffers = false;
  bool without_cumem_host = false;

  // To fill.
  Metric metric = Metric::allreduce;
  int iterations = 1;
  std::uint32_t seed = 0;
};

struct Reply {
  std::vector<std::uint8_t> id;  ///< from rank 0, once it is open
  Bytes room;                    ///< of each buffer
  Seconds time{};
  std::optional<Defect> wrong;
  std::string algorithm;
  std::optional<NcclSetup> setup;  ///< whenever its log has added to it
};

std::string encode(const Order& order);
std::string encode(const Reply& reply);
// These throw UsageError.
Order decode_order(std::string_view line);
Reply decode_reply(std::string_view line);

}  // namespace gpuvet::nccl
