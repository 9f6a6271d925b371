#pragma once

// Ways to watch and to disturb PEs.

#include <gmock/gmock.h>

#include <thread>

#include "comm/pes/check.hpp"
#include "pes/meddled_team.hpp"
#include "support/program.hpp"

namespace gpuvet::test {

/// Before `victim` first checks what `sender` sent it, flips the bits of one byte: of the data, or
/// of the guard just before it.
inline Meddler plant_wrong_byte(std::size_t sender, std::size_t victim, bool in_guard) {
  return [=, planted = false](pes::Team& team, const std::vector<pes::Script>& scripts) mutable {
    for (const pes::Call& call : scripts[victim]) {
      const bool checks_put = call.verb == pes::Verb::expect && call.way == pes::Way::put;
      if (planted || !checks_put || call.peer != static_cast<int>(sender)) continue;
      std::vector<pes::Script> extra(scripts.size());
      const pes::Span word{call.at.start - (in_guard ? pes::word_size : Bytes{})};
      extra[victim] = {{.verb = pes::Verb::peek, .at = word}};
      const int right = team.run(extra)[victim][0].value;
      extra[victim] = {{.verb = pes::Verb::poke, .value = right ^ 0xFF00, .at = word}};
      team.run(extra);
      planted = true;
    }
    return team.run(scripts);
  };
}

/// A zombie holds nothing, and only waits for its new parent to notice.
inline bool is_running(pid_t process) {
  const std::string stat = contents_of("/proc/" + std::to_string(process) + "/stat");
  return !stat.empty() && stat.find(") Z") == std::string::npos;
}

inline bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 15'000 && !condition(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return condition();
}

}  // namespace gpuvet::test
