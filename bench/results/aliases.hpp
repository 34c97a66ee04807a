// Takes out of results what tells of a site. It keeps what is known to be harmless, rather than look for what
// is not: free text is left out, and hosts, GPUs and environments get numbers.
#pragma once

#include <map>

#include "bench/model/acceptance.hpp"

namespace ringside {

inline constexpr const char* kLeftOut = "(left out)";

// One name has one alias in all that passes through the same object.
class Aliases {
 public:
  std::string host(const std::string& name);
  std::string case_id(const std::string& id);

  void apply(RunInfo& run);
  void apply(CaseResult& result);
  void apply(Topology& topology);
  void apply(Acceptance& acceptance);

 private:
  std::string alias(const std::string& kind, const std::string& name);
  std::string environment(const std::string& label);
  Fields kept_settings(const Fields& settings);
  void apply(std::vector<HostInfo>& hosts);

  std::map<std::string, std::map<std::string, size_t>> numbers_;  // by kind and name
};

// Where there is any text.
void leave_out(std::string& text);

}  // namespace ringside
