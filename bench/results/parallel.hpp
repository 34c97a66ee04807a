// Reads many files at once.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace ringside {

// What `read` makes of each input, in their order. The first exception ends the work, and is thrown again.
template <class Input, class Read>
auto read_in_parallel(const std::vector<Input>& inputs, Read read) {
  constexpr unsigned kMostThreads = 8;
  std::vector<std::invoke_result_t<Read, const Input&>> outputs(inputs.size());
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> readers(std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads));
  for (std::future<void>& reader : readers) {
    reader = std::async(std::launch::async, [&] {
      try {
        for (size_t i = next++; i < inputs.size(); i = next++) outputs[i] = read(inputs[i]);
      } catch (...) {
        next = inputs.size();
        throw;
      }
    });
  }
  for (std::future<void>& reader : readers) reader.get();
  return outputs;
}

}  // namespace ringside
