#include "plan/plan.hpp"

#include <gmock/gmock.h>

#include "plan/packing.hpp"
#include "plan/played.hpp"

namespace gpuvet::plan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

bool is_peer(const Step& step) { return step.task == Task::measure && step.metric == Metric::peer; }

std::set<std::vector<int>> pairs_by(const Played& played, Engine engine) {
  std::set<std::vector<int>> pairs;
  for (const Round& round : played.rounds) {
    for (const Lane& lane : round) {
      for (const Step& step : lane) {
        if (is_peer(step) && step.engine == engine) pairs.insert(step.gpus);
      }
    }
  }
  return pairs;
}

std::size_t rounds_of_pairs(const Played& played) {
  return static_cast<std::size_t>(
      std::count_if(played.rounds.begin(), played.rounds.end(),
                    [](const Round& round) { return is_peer(round.front().front()); }));
}

TEST(Plan, CoversEveryOrderedPairOnASwitchInTheFewestRounds) {
  for (const auto& [gpus, rounds] : {std::pair(2, 1U), {3, 3U}, {8, 7U}, {72, 71U}}) {
    const Machine machine = machine_of(gpus, true);
    const Played played = play(machine, request_for(machine, Check::peer));
    EXPECT_EQ(rounds_of_pairs(played), rounds);
    EXPECT_EQ(pairs_by(played, Engine::copy).size(), gpus * (gpus - 1));
    EXPECT_EQ(pairs_by(played, Engine::sm).size(), gpus * (gpus - 1));
    for (const Round& round : played.rounds) {
      std::map<int, const Lane*> users;
      for (const Lane& lane : round) {
        for (const int gpu : lane.front().gpus) ASSERT_TRUE(users.emplace(gpu, &lane).second);
      }
    }
  }
}

TEST(Plan, KeepsApartPairsThatShareALink) {
  const Machine machine = machine_of(4, false);
  // Only 0-1 and 2-3, each within one node, can run together.
  EXPECT_EQ(rounds_of_pairs(play(machine, request_for(machine, Check::peer))), 5U);
}

TEST(Plan, QuickLoadsEveryGpuOfASwitchAndEveryDirectLink) {
  const Machine switched = machine_of(8, true);
  EXPECT_EQ(pairs_by(play(switched, request_for(switched, Check::peer, Level::quick)), Engine::copy)
                .size(),
            16U);
  Machine mesh = machine_of(6, false);
  mesh.gpus[4].address = "far";
  mesh.gpus[1].nvlinks = {{{.active = true, .far_end = LinkEnd::gpu, .far_address = "far"}}};
  const auto pairs =
      pairs_by(play(mesh, request_for(mesh, Check::peer, Level::quick)), Engine::copy);
  EXPECT_TRUE(pairs.contains({1, 4}) && pairs.contains({4, 1}));
}

TEST(Plan, MeasuresASlowReadingAgainAloneAndKeepsTheBetter) {
  const Machine machine = machine_of(4, true);
  const auto answer = [](const Step& step, bool alone) -> Observations {
    if (!is_peer(step) || step.engine != Engine::copy) return {};
    const bool crowded = step.gpus == std::vector{1, 2} && !alone;
    return {.measurements = {{Metric::peer, step.gpus, step.engine, step.direction, step.bytes,
                              crowded ? 100.0 : 375.0}}};
  };
  const Played played = play(machine, request_for(machine, Check::peer), answer);
  ASSERT_EQ(played.seen.measurements.size(), 12U);
  for (const Measurement& each : played.seen.measurements) {
    EXPECT_EQ(each.value, 375);
    EXPECT_EQ(each.rechecked, (each.gpus == std::vector{1, 2}));
    EXPECT_NE(each.rechecked, each.in_company);
  }
}

TEST(Plan, LooksOnceMoreAfterARestBeforeARateFails) {
  const Machine machine = machine_of(1, false);
  bool rested = false;
  const auto answer = [&](const Step& step, bool) -> Observations {
    rested = rested || step.after_rest;
    if (step.metric != Metric::host_to_gpu || step.engine != Engine::copy) return {};
    return {.measurements = {
                {step.metric, step.gpus, step.engine, {}, step.bytes, rested ? 55.0 : 24.5}}};
  };
  const Played played = play(machine, request_for(machine, Check::host_link), answer);
  ASSERT_EQ(played.seen.measurements.size(), 1U);
  EXPECT_EQ(played.seen.measurements.front().value, 55);
}

TEST(Plan, OutlastsASlowSpellOfTheHostWithoutResting) {
  const Machine machine = machine_of(1, false);
  bool spell = true;
  const auto answer = [&](const Step& step, bool) -> Observations {
    EXPECT_FALSE(step.after_rest);
    spell = (spell && step.task != Task::pes) || step.metric == Metric::memory_sweep;
    if (step.metric != Metric::host_to_gpu || step.engine != Engine::copy) return {};
    return {.measurements = {
                {step.metric, step.gpus, step.engine, {}, step.bytes, spell ? 44.0 : 51.0}}};
  };
  const Request request =
      resolve({.checks = {Check::memory, Check::host_link, Check::pes}}, {}, machine);
  EXPECT_EQ(play(machine, request, answer).seen.measurements.at(0).value, 51);
}

TEST(Plan, MeasuresNothingWhileTheDriverWipesTheSweptMemory) {
  const Machine machine = machine_of(2, true);
  const std::vector all{Check::memory, Check::host_link, Check::peer, Check::pes};
  const auto rounds = play(machine, resolve({.checks = all}, {}, machine)).rounds;
  EXPECT_EQ(rounds.back().front().front().task, Task::health);
  for (const Lane& lane : rounds[rounds.size() - 2]) {
    EXPECT_EQ(lane.back().metric, Metric::memory_sweep);
  }
}

TEST(Plan, FindsWhichLaneSpoiltTheWorkerForAll) {
  const Machine machine = machine_of(4, true);
  const auto answer = [](const Step& step, bool alone) {
    const bool fails = step.task == Task::prove && step.check == Check::vecadd &&
                       (!alone || step.gpus.front() == 2);
    return fails ? failing(step, FailureKind::error, 700) : Observations{};
  };
  const Played played = play(machine, request_for(machine, Check::vecadd), answer);
  ASSERT_EQ(played.seen.failures.size(), 1U);
  EXPECT_THAT(played.seen.failures.front().gpus, ElementsAre(2));
  EXPECT_FALSE(played.seen.failures.front().unreproduced);
  ASSERT_EQ(played.seen.skipped.size(), 1U);
  EXPECT_THAT(played.seen.skipped.front().gpus, ElementsAre(2));
}

TEST(Plan, StillReportsAFailureThatNoLaneShowsAlone) {
  const Machine machine = machine_of(2, true);
  const auto answer = [](const Step& step, bool alone) {
    return step.task == Task::prove && step.check == Check::vecadd && !alone
               ? failing(step, FailureKind::hang)
               : Observations{};
  };
  const Played played = play(machine, request_for(machine, Check::vecadd), answer);
  ASSERT_EQ(played.seen.failures.size(), 1U);
  EXPECT_TRUE(played.seen.failures.front().unreproduced);
  EXPECT_THAT(played.seen.failures.front().gpus, ElementsAre(0, 1));
  EXPECT_THAT(played.seen.skipped, IsEmpty());
}

TEST(Plan, GivesUpOnAGpuThatHangsWithThreePartners) {
  const Machine machine = machine_of(8, true);
  const auto answer = [](const Step& step, bool) {
    return is_peer(step) && step.gpus.front() == 5 ? failing(step, FailureKind::hang)
                                                   : Observations{};
  };
  const Played played = play(machine, request_for(machine, Check::peer), answer);
  EXPECT_EQ(played.seen.failures.size(), 3U);
  const auto pairs = pairs_by(played, Engine::sm);
  EXPECT_EQ(
      std::count_if(pairs.begin(), pairs.end(), [](const auto& pair) { return !has(pair, 5); }),
      7 * 6);
}

TEST(Plan, ListsWhatAnInterruptionCutOffAndDropsAnUnconfirmedSlowReading) {
  const Machine machine = machine_of(1, false);
  Plan plan(request_for(machine, Check::host_link), machine);
  ASSERT_EQ(plan.next().front().front().task, Task::open);
  plan.record({{{}}});
  const Step first = plan.next().front().front();
  plan.record(
      {{{.measurements = {{first.metric, first.gpus, first.engine, {}, first.bytes, 3.0}}}}});
  const Observations seen = plan.finish("stopped");
  EXPECT_THAT(seen.measurements, IsEmpty());
  EXPECT_TRUE(std::any_of(seen.skipped.begin(), seen.skipped.end(), [](const Skip& skip) {
    return skip.check == Check::host_link && skip.reason == "stopped" && skip.wanted;
  }));
}

}  // namespace
}  // namespace gpuvet::plan
