// Reads the logs of one job, as a stream.
#pragma once

#include <istream>
#include <unordered_map>

#include "bench/formats/replay/call_tally.hpp"
#include "bench/formats/replay/log_entry.hpp"

namespace ringside {

// Every member throws InputError.
class LogReader {
 public:
  explicit LogReader(LogOptions options) : options_(options) {}

  // A process's files must come in the order in which it wrote them. One that repeats another is refused.
  void read(std::istream& text, const std::string& name);

  // The log has at least one call.
  JobLog finish();

 private:
  struct Process {
    bool named_cleanly = false;
    std::unordered_map<uint64_t, size_t> handles;                   // the live ones, by address
    size_t digest = 0;                                              // of its calls in the file in hand
    std::map<size_t, size_t> files;                                 // the earlier ones, by that digest
    std::map<std::tuple<uint64_t, std::string, int>, size_t> made;  // handles, by address, id and rank
  };
  struct Handle {
    CallTally tally;
    bool called = false;
  };

  void end_file();
  void refuse_repeat(size_t process, const CommEntry& entry);
  void read_line(std::string_view line);
  bool read_message(std::string_view before, std::string_view message);
  size_t process_of(const LogSource& source);
  size_t open_handle(size_t process, uint64_t comm, int ranks, int device);
  void add_call(const LogSource& source, const CallEntry& entry);
  void add_comm(const LogSource& source, const CommEntry& entry);

  LogOptions options_;
  JobLog log_;
  LogPlace place_;
  int64_t messages_ = 0;
  int64_t tears_ = 0;
  std::vector<size_t> callers_;                                // the processes with calls in the file in hand
  std::map<std::pair<int64_t, std::string>, size_t> by_name_;  // by pid and host
  std::vector<Process> processes_;                             // these two go with the log's own lists
  std::vector<Handle> handles_;
};

// Throws InputError.
JobLog read_logs(const std::vector<std::string>& paths, LogOptions options);

}  // namespace ringside
