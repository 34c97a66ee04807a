#include "bench/model/criteria.hpp"

#include <cctype>

namespace ringside {
namespace {

// In lower case, with one space before and after each word.
std::string words_in(const std::string& name) {
  std::string words = " ";
  for (const unsigned char letter : name + " ") {
    if (std::isalnum(letter) != 0) {
      words += static_cast<char>(std::tolower(letter));
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words;
}

}  // namespace

const GpuModel* model_of_device(const Hardware& hardware, const std::string& device_name) {
  const std::string device = words_in(device_name);
  if (device.find(" mig ") != std::string::npos) return nullptr;  // a slice of a GPU
  const GpuModel* found = nullptr;
  size_t longest = 1;
  for (const GpuModel& model : hardware.gpus) {
    for (const std::string& name : model.names) {
      const std::string words = words_in(name);
      if (words.size() < longest || words.size() == 1 || device.find(words) == std::string::npos) continue;
      found = &model;  // a user's entries come later, and so win a tie
      longest = words.size();
    }
  }
  return found;
}

std::vector<const GpuModel*> models_named(const Hardware& hardware, const std::string& name) {
  std::vector<const GpuModel*> models;
  for (const GpuModel& model : hardware.gpus) {
    if (words_in(model.id) == words_in(name)) return {&model};
    if (words_in(name).size() > 1 && words_in(model.id).starts_with(words_in(name))) models.push_back(&model);
  }
  if (const GpuModel* device = model_of_device(hardware, name); device != nullptr && models.empty())
    models.push_back(device);
  return models;
}

}  // namespace ringside
