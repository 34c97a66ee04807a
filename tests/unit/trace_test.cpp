#include <gtest/gtest.h>
#include <unistd.h>

#include "bench/formats/files.hpp"
#include "bench/formats/trace_file.hpp"

namespace ringside {
namespace {

TEST(TraceFile, KernelsThatOverlapGetLanesOfTheirOwnAndNamesStayText) {
  const std::string path = testing::TempDir() + "ringside-trace-" + std::to_string(getpid());
  TraceFile trace(path, {.ranks = 1, .hosts = {{"node", {0}}}});
  trace.add("case", {{{"call", false, 0, 900},
                      {"late", true, 600, 900},
                      {"a\"b", true, 0, 500},
                      {"beside", true, 400, 700}}});
  trace.finish();
  const std::string text = read_file(path);
  std::filesystem::remove(path);
  for (const char* event :
       {R"("call","pid":1,"tid":1000,"ts":1.000,"dur":0.900})", R"("a\"b","pid":1,"tid":1001,)",
        R"("beside","pid":1,"tid":1002,)", R"("late","pid":1,"tid":1001,)",
        R"("tid":1002,"args":{"name":"kernels and copies"})"}) {
    EXPECT_NE(text.find(event), std::string::npos) << event;
  }
}

}  // namespace
}  // namespace ringside
