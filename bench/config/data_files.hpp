// The files that an axis can name. Each reader takes the file's text and its path, and throws InputError.
#pragma once

#include <filesystem>
#include <string_view>

#include "bench/ops/expert/expert.hpp"

namespace ringside {

inline bool is_json_path(std::string_view path) { return canonical_name(path).ends_with(".json"); }

// `path` itself where it is a JSON file, or else the config.json in that folder.
inline std::string model_file_of(const std::string& path) {
  return is_json_path(path) ? path : (std::filesystem::path(path) / "config.json").string();
}

// A Hugging Face config.json: its experts, or the whole of it.
ModelShape model_from_file(std::string_view text, std::string_view path);
Transformer transformer_from_file(std::string_view text, std::string_view path);

// A square matrix of bytes, as CSV or JSON.
std::shared_ptr<const NumberTable> traffic_from_file(std::string_view text, std::string_view path);

// Counts for each expert or ids for each token, as CSV or JSON. Of counts with several layers, `layer` picks
// one by its number or sums "all"; where it is empty, the most skewed is taken.
Routing routing_from_file(std::string_view text, std::string_view path, std::string_view layer);

}  // namespace ringside
