// CUPTI, loaded at its first use, so that whatever times no kernel also runs on a machine without it.
#pragma once

#include <cupti.h>

#include <stdexcept>
#include <string>

namespace ringside::timers {

struct CuptiError : std::runtime_error {
  CuptiError(CUptiResult status_, const std::string& text) : std::runtime_error(text), status(status_) {}
  CUptiResult status;
};

class CuptiLibrary {
  static void* open();
  [[nodiscard]] void* find(const char* name) const;

  void* handle_ = open();  // never closed

 public:
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member
#define RINGSIDE_CUPTI_FUNCTION(name) \
  decltype(&cupti##name) name = reinterpret_cast<decltype(&cupti##name)>(find("cupti" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  RINGSIDE_CUPTI_FUNCTION(ActivityDisable);
  RINGSIDE_CUPTI_FUNCTION(ActivityEnable);
  RINGSIDE_CUPTI_FUNCTION(ActivityFlushAll);
  RINGSIDE_CUPTI_FUNCTION(ActivityGetNextRecord);
  RINGSIDE_CUPTI_FUNCTION(ActivityGetNumDroppedRecords);
  RINGSIDE_CUPTI_FUNCTION(ActivityPopExternalCorrelationId);
  RINGSIDE_CUPTI_FUNCTION(ActivityPushExternalCorrelationId);
  RINGSIDE_CUPTI_FUNCTION(ActivityRegisterCallbacks);
  RINGSIDE_CUPTI_FUNCTION(ActivityRegisterTimestampCallback);
  RINGSIDE_CUPTI_FUNCTION(GetResultString);
  RINGSIDE_CUPTI_FUNCTION(GetTimestamp);
  RINGSIDE_CUPTI_FUNCTION(GetVersion);
  RINGSIDE_CUPTI_FUNCTION(Subscribe);
  RINGSIDE_CUPTI_FUNCTION(Unsubscribe);
#undef RINGSIDE_CUPTI_FUNCTION
};

// Throws CuptiError where it cannot be loaded.
const CuptiLibrary& cupti();

void check_cupti(CUptiResult status, const char* doing);

}  // namespace ringside::timers
