#include "plan/played.hpp"

namespace gpuvet::plan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

bool is_one_way(const Step& step) {
  return step.task == Task::measure &&
         (step.metric == Metric::host_to_gpu || step.metric == Metric::gpu_to_host);
}

/// Each GPU gets a healthy Gen5 link's rate, except that `crowded` ones get `share` of it at once.
Observations host_rates(const Step& step, const std::vector<int>& crowded = {}, double share = 1) {
  Observations seen;
  if (!is_one_way(step)) return seen;
  for (const int gpu : step.gpus) {
    const double full = step.engine == Engine::copy ? 55.3 : 51.5;
    Measurement figure{.metric = step.metric, .gpus = {gpu}, .engine = step.engine};
    figure.bytes = step.bytes;
    figure.value = step.all_at_once && has(crowded, gpu) ? full * share : full;
    figure.all_at_once = step.all_at_once;
    seen.measurements.push_back(figure);
  }
  return seen;
}

/// For each GPU that had any, how many one-way steps it ran alone.
std::map<int, int> lone_steps(const Played& played) {
  std::map<int, int> counts;
  for (const Round& round : played.rounds) {
    for (const Lane& lane : round) {
      for (const Step& step : lane) {
        if (is_one_way(step) && !step.all_at_once) ++counts[step.gpus.front()];
      }
    }
  }
  return counts;
}

class HostLinks : public testing::Test {
 protected:
  Played play_with(const std::function<Observations(const Step&)>& answer) const {
    return play(machine_, request_for(machine_, Check::host_link),
                [&](const Step& step, bool) { return answer(step); });
  }

  /// Both ways by both engines, and none of them lowered by the others' load.
  static void expect_four_full_figures_each(const Played& played) {
    std::map<int, int> counts;
    for (const Measurement& figure : played.seen.measurements) {
      if (figure.all_at_once) continue;
      ++counts[figure.gpus.front()];
      EXPECT_EQ(figure.value, figure.engine == Engine::copy ? 55.3 : 51.5);
    }
    for (int gpu = 0; gpu < 8; ++gpu) EXPECT_EQ(counts[gpu], 4) << "GPU " << gpu;
  }

 private:
  Machine machine_ = machine_of(8, true);
};

TEST_F(HostLinks, NoneThatKeepsItsRateAtOnceIsMeasuredAlone) {
  const Played played = play_with([](const Step& step) { return host_rates(step); });
  EXPECT_THAT(lone_steps(played), IsEmpty());
  expect_four_full_figures_each(played);
  EXPECT_EQ(std::ranges::count(played.seen.measurements, true, &Measurement::all_at_once), 16);
}

TEST_F(HostLinks, ThoseThatShareAnUplinkOrFallSlightlyShortAreMeasuredAlone) {
  for (const double share : {0.5, 0.95}) {
    const Played played = play_with([&](const Step& step) {
      return host_rates(step, {2, 3}, share);
    });
    EXPECT_THAT(lone_steps(played), ElementsAre(std::pair(2, 4), std::pair(3, 4)));
    expect_four_full_figures_each(played);
  }
}

TEST_F(HostLinks, ALinkThatWasSeenAsleepDoesNotExcuseACrowdedFigure) {
  const Played played = play_with([](const Step& step) {
    Observations seen = host_rates(step, {2, 3}, 0.5);
    const int generation = step.metric == Metric::host_to_gpu ? 2 : 5;
    if (step.probe)
      seen.states = {{.gpu = 2, .moment = Moment::host_load, .pcie = PcieLink{generation, 16}}};
    return seen;
  });
  expect_four_full_figures_each(played);
}

TEST_F(HostLinks, AnErrorAtOnceIsBlamedOnTheGpuThatShowsItAlone) {
  const Played played = play_with([](const Step& step) {
    if (!is_one_way(step) || !has(step.gpus, 5)) return host_rates(step);
    // A sticky error shows in whichever call comes next.
    return failing({.gpus = {step.gpus.front()}}, FailureKind::error, 719);
  });
  ASSERT_EQ(played.seen.failures.size(), 1U);
  EXPECT_THAT(played.seen.failures[0].gpus, ElementsAre(5));
  EXPECT_FALSE(played.seen.failures[0].unreproduced);
}

TEST_F(HostLinks, AHangThatNeedsAllOfThemIsStillReported) {
  const Played played = play_with([](const Step& step) {
    return step.all_at_once ? failing(step, FailureKind::hang) : host_rates(step);
  });
  ASSERT_FALSE(played.seen.failures.empty());
  EXPECT_TRUE(played.seen.failures[0].unreproduced);
  expect_four_full_figures_each(played);
}

}  // namespace
}  // namespace gpuvet::plan
