#pragma once

#include "comm/pes/team.hpp"

namespace gpuvet::test {

/// Runs one turn on the team, in whatever way it likes.
using Meddler = std::function<std::vector<pes::Answers>(pes::Team&, std::vector<pes::Script>)>;

inline pes::TeamFactory meddled(const pes::TeamFactory& make_team, const Meddler& meddle) {
  struct Meddled final : pes::Team {
    std::vector<pes::Answers> run(const std::vector<pes::Script>& scripts) override {
      return meddle(*team, scripts);
    }
    std::unique_ptr<pes::Team> team;
    Meddler meddle;
  };
  return [=](const pes::Job& job) {
    auto outer = std::make_unique<Meddled>();
    outer->team = make_team(job);
    outer->meddle = meddle;
    return outer;
  };
}

}  // namespace gpuvet::test
