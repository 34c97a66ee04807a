// Makes one job the only writer of a folder.
//
// The file writer.lock names the job. The kernel's lock on that file says that the job is alive, and ends
// with it. Some mounts keep such locks to one host, so the name is checked as well, at the start and before
// writes.
#pragma once

#include <filesystem>
#include <string>

namespace ringside {

inline constexpr const char* kLockFile = "writer.lock";

// The name of a job that this process leads: its host, its process and a time.
const std::string& own_job();

class FolderLock {
 public:
  // Creates the folder. A job may take its lock again, on any rank, and the first to take it gives it up.
  // `take_over` says that the user knows of an earlier job. Throws InputError where the folder cannot be
  // written, or another job has it.
  FolderLock(std::filesystem::path folder, bool take_over, std::string job = own_job());
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // Without a `confirm`, it leaves the folder as it found it.
  ~FolderLock();

  // Before writing. Throws std::runtime_error where the folder is no longer this job's.
  void confirm();

 private:
  int open_and_lock();
  void claim(int lock_error, bool take_over);
  void release() noexcept;

  std::filesystem::path folder_;
  std::filesystem::path file_;
  std::string job_;
  std::string earlier_job_;  // that the file named
  int descriptor_ = -1;
  bool made_folder_ = false;
  bool claimed_ = false;  // this object wrote the name
  bool confirmed_ = false;
};

}  // namespace ringside
