#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.hpp"
#include "import/fixtures.hpp"
#include "model/values/usage_error.hpp"
#include "support/effort.hpp"

namespace gpuvet::fuzz {
namespace {

std::string sample_for(std::string_view target) {
  if (target != "everything") return import_tests::fixture(target);
  std::string all;
  for (const std::string_view name : import_tests::fixture_names)
    all += import_tests::fixture(name);
  return all;
}

std::string mutated(std::string text, std::mt19937& random) {
  constexpr auto insertions = names("\n", " ", "0", "255", "99999999999999999999", "1e308", "-",
                                    "N/A", ":", "\x1b[", "\xff", "}", "\"");
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    const std::size_t length = random() % 2 == 0 ? random() % 4 : random() % 200;
    const std::string elsewhere = text.substr(random() % (text.size() + 1), length);
    text.replace(
        at, length,
        random() % 2 == 0 ? elsewhere : std::string(insertions.at(random() % insertions.size())));
  }
  return text;
}

TEST(Mutations, EveryParserGivesSoundEvidenceOrAUsageError) {
  for (const Target& target : targets()) {
    const std::string sample = sample_for(target.name);
    ASSERT_NO_THROW(target.run(sample)) << target.name;
    for (unsigned seed = 0; seed < (target.name == "everything" ? 30 : 200);
         seed += test::every_seed ? 1 : 3) {
      std::mt19937 random(seed);
      try {
        target.run(mutated(sample, random));
      } catch (const UsageError&) {
        continue;
      } catch (const std::exception& error) {
        FAIL() << target.name << ", seed " << seed << ": " << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace gpuvet::fuzz
