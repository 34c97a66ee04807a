#include "bench/formats/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <fstream>
#include <utility>

#include "bench/formats/escape.hpp"
#include "bench/model/errors.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// Empty where there is none. The file is opened afresh, since NFS looks for changes only then.
std::string job_named_in(const fs::path& file) {
  std::array<char, 512> line{};
  std::ifstream(file).getline(line.data(), line.size());
  return line.data();
}

bool write_name(int descriptor, const std::string& job) {
  const std::string line = job + '\n';
  return pwrite(descriptor, line.data(), line.size(), 0) == std::ssize(line) &&
         ftruncate(descriptor, std::ssize(line)) == 0 && fsync(descriptor) == 0;
}

std::string_view host_of(std::string_view job) { return job.substr(0, job.find(',')); }
std::string shown(std::string_view job) { return plain_text(job.substr(0, job.rfind(','))); }

}  // namespace

const std::string& own_job() {
  static const std::string job = fmt::format("{}, process {}, {}", own_host_name(), getpid(),
                                             std::chrono::system_clock::now().time_since_epoch().count());
  return job;
}

FolderLock::FolderLock(fs::path folder, bool take_over, std::string job)
    : folder_(std::move(folder)), file_(folder_ / kLockFile), job_(std::move(job)) {
  try {
    claim(open_and_lock(), take_over);
  } catch (const std::system_error& error) {
    release();
    throw InputError("cannot write to the folder {}: {}", folder_.string(), error.code().message());
  } catch (const InputError&) {
    release();
    throw;
  }
}

FolderLock::~FolderLock() { release(); }

// Returns the lock's errno, or 0. It is a record lock, which NFS, Lustre and GPFS all share between hosts.
int FolderLock::open_and_lock() {
  constexpr int kMostTries = 10;
  for (int tries = 1;; ++tries) {
    made_folder_ |= fs::create_directories(folder_);
    descriptor_ = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor_ >= 0) {
      struct flock whole {};
      whole.l_type = F_WRLCK;
      const int lock_error = fcntl(descriptor_, F_OFD_SETLK, &whole) == 0 ? 0 : errno;
      struct stat opened {};
      struct stat named {};
      if (fstat(descriptor_, &opened) == 0 && stat(file_.c_str(), &named) == 0 &&
          opened.st_ino == named.st_ino)
        return lock_error;
      close(std::exchange(descriptor_, -1));
      errno = ESTALE;
    }
    // A job that ended just now has removed the file, and perhaps the folder.
    check_errno((errno == ENOENT || errno == ESTALE) && tries < kMostTries, kLockFile);
  }
}

void FolderLock::claim(int lock_error, bool take_over) {
  earlier_job_ = job_named_in(file_);
  if (earlier_job_ == job_) return;
  if (lock_error == EAGAIN || lock_error == EACCES) {
    throw InputError("{} is in use by another job{}; choose another --out", folder_.string(),
                     earlier_job_.empty() ? "" : fmt::format(" (on {})", shown(earlier_job_)));
  }
  const bool has_ended = lock_error == 0 && (take_over || host_of(earlier_job_) == host_of(job_));
  if (!earlier_job_.empty() && !has_ended) {
    throw InputError(
        "{} may be in use by another job (on {}); choose another --out, or remove {} if that job has ended",
        folder_.string(), shown(earlier_job_), file_.string());
  }
  claimed_ = true;
  check_errno(write_name(descriptor_, job_), kLockFile);
}

void FolderLock::confirm() {
  if (const std::string job = job_named_in(file_); job != job_) {
    throw std::runtime_error(
        job.empty() ? fmt::format("cannot write to {}: its {} is gone", folder_.string(), kLockFile)
                    : fmt::format("another job (on {}) has taken over {}", shown(job), folder_.string()));
  }
  confirmed_ = true;
}

// The file goes while it is still locked, or it might be the next job's.
void FolderLock::release() noexcept {
  if (const std::string job = job_named_in(file_);
      claimed_ && (job == job_ || (job.empty() && !confirmed_))) {
    if (confirmed_ || earlier_job_.empty() || !write_name(descriptor_, earlier_job_)) unlink(file_.c_str());
  }
  if (descriptor_ >= 0) close(descriptor_);
  if (made_folder_ && !confirmed_) rmdir(folder_.c_str());  // which leaves one that holds anything
}

}  // namespace ringside
