// Which launcher a process is under, and how child processes start and end.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "bench/system/launcher.hpp"
#include "bench/system/process.hpp"

namespace ringside {
namespace {

using Kind = Launcher::Kind;
using Settings = std::map<std::string, std::string>;

Launcher launcher_with(const Settings& settings) {
  leave_outer_job();
  unsetenv("MPI_LOCALNRANKS");
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  return find_launcher();
}

Settings in_slurm_step(Settings settings) {
  settings.insert({{"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_PROCID", "1"}});
  return settings;
}

TEST(Launcher, AnMpirunThatStartsItsHelpersThroughSrunIsNotSrun) {
  EXPECT_EQ(launcher_with(in_slurm_step({})).kind, Kind::Slurm);
  EXPECT_EQ(launcher_with(in_slurm_step({{"PMI_SIZE", "2"}})).kind, Kind::Slurm);
  EXPECT_EQ(launcher_with(in_slurm_step({{"PMI_SIZE", "8"}})).kind, Kind::Pmi);
  EXPECT_EQ(launcher_with(in_slurm_step({{"PMI_SIZE", "8"}, {"MPI_LOCALNRANKS", "4"}})).kind, Kind::Mpich);
  const Launcher inner =
      launcher_with(in_slurm_step({{"OMPI_COMM_WORLD_SIZE", "8"}, {"OMPI_COMM_WORLD_RANK", "5"}}));
  EXPECT_EQ(std::tuple(inner.kind, inner.rank, inner.ranks), std::tuple(Kind::OpenMpi, 5, 8));
}

TEST(Launcher, ABatchScriptIsNoLaunch) {
  const Launcher found = launcher_with({{"SLURM_NTASKS", "8"}, {"SLURM_PROCID", "0"}});
  EXPECT_EQ(std::tuple(found.kind, found.ranks), std::tuple(Kind::Unknown, 1));
  EXPECT_FALSE(launcher_offers_mpi());
}

TEST(Launcher, PmixTellsTheFirstRankOfAnUnknownLauncher) {
  EXPECT_TRUE(launcher_with({{"PMIX_RANK", "0"}}).is_first);
  EXPECT_FALSE(launcher_with({{"PMIX_RANK", "3"}}).is_first);
  EXPECT_TRUE(launcher_offers_mpi());
  EXPECT_TRUE(launcher_with({{"PMIX_RANK", "3"}, {"OMPI_COMM_WORLD_SIZE", "2"}}).is_first);
}

int exit_code_of(Child& child) {
  while (!child.exit_code()) usleep(1000);
  return child.exit_code().value_or(-1);
}

TEST(Child, EndsAsAShellReportsItThoughSigchldWasIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  Child exits({"sh", "-c", "exit 7"}, [] {});
  EXPECT_EQ(exit_code_of(exits), 7);
  const HeldSignals held{SIGTERM};
  Child sleeps({"sleep", "60"}, [] {});
  sleeps.press_to_stop();
  EXPECT_EQ(exit_code_of(sleeps), 128 + SIGTERM);
}

TEST(Child, SaysWhyItCannotStart) {
  const auto failure = [](const char* program, const char* input) -> std::string {
    try {
      const Child child({program}, [&] { redirect(STDIN_FILENO, input, O_RDONLY); });
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(failure("./no-such-program", "/dev/null"),
            "cannot start ./no-such-program: No such file or directory");
  EXPECT_EQ(failure("true", "/dev/null/x"), "cannot open /dev/null/x: Not a directory");
  EXPECT_EQ(failure("true", "/dev/null"), "");
}

TEST(Child, TakesWhatItsScriptStartedWithIt) {
  Pipe output;
  {
    const Child child({"sh", "-c", "(echo started; exec sleep 60) & wait"}, [&] {
      setpgid(0, 0);
      dup2(output.write_end(), STDOUT_FILENO);
    });
    output.close_write_end();
    EXPECT_EQ(output.read(), "started\n");
  }
  ASSERT_TRUE(output.await(20'000));
  EXPECT_EQ(output.read(), "");
}

TEST(HeldSignals, KeepASignalUntilItIsTakenButNotOneThatIsIgnored) {
  std::signal(SIGHUP, SIG_IGN);
  HeldSignals held{SIGHUP, SIGUSR1};
  raise(SIGHUP);
  EXPECT_FALSE(held.any_came());
  raise(SIGUSR1);
  EXPECT_TRUE(held.any_came());
  EXPECT_EQ(held.take(), SIGUSR1);
  EXPECT_FALSE(held.any_came());
}

}  // namespace
}  // namespace ringside
