// Several values and lists as one string of bytes, so that one exchange carries them all.
#pragma once

#include "bench/runtime/world.hpp"

namespace ringside {

// Items are taken in the order in which they were put.
class Parcel {
 public:
  explicit Parcel(std::string bytes = {}) : bytes_(std::move(bytes)) {}

  template <class... Items>
  void put(const Items&... items) {
    (put_one(items), ...);
  }

  template <class... Items>
  void take(Items&... items) {
    (take_one(items), ...);
  }

  [[nodiscard]] bool has_more() const { return taken_ < bytes_.size(); }

  // Collective. Every rank's parcel on rank 0, and none on the others.
  [[nodiscard]] std::vector<Parcel> gather(World& world) const {
    std::vector<Parcel> all;
    for (std::string& bytes : world.gather(bytes_)) all.emplace_back(std::move(bytes));
    return all;
  }

 private:
  void put_bytes(std::span<const std::byte> bytes) {
    bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  void put_one(const PlainValue auto& value) { put_bytes(std::as_bytes(std::span(&value, 1))); }
  void put_one(const PlainList auto& list) {
    put_one(list.size());
    put_bytes(std::as_bytes(std::span(list)));
  }

  void take_bytes(std::span<std::byte> bytes) {
    taken_ += bytes_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), taken_);
  }
  void take_one(PlainValue auto& value) { take_bytes(std::as_writable_bytes(std::span(&value, 1))); }
  void take_one(PlainList auto& list) {
    size_t size = 0;
    take_one(size);
    list.resize(size);
    take_bytes(std::as_writable_bytes(std::span(list)));
  }

  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace ringside
