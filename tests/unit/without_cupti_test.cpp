// Runs with an empty file in CUPTI's place.
#include <gtest/gtest.h>

#include "timers/timer.hpp"

namespace ringside::timers {
namespace {

TEST(WithoutCupti, ItsTimerNamesTheCause) {
  std::string message;
  try {
    make_cupti_timer();
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  EXPECT_TRUE(message.starts_with("cannot load CUPTI")) << message;
}

TEST(WithoutCupti, ARunWithAnotherTimerCanStillListItsVersions) { EXPECT_EQ(cupti_version(), 0); }

}  // namespace
}  // namespace ringside::timers
