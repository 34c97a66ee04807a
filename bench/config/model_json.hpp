// Finding a model's sizes in a Hugging Face config.json, whose keys differ from model to model. Every
// function may throw InputError.
#pragma once

#include <set>

#include "bench/config/tables.hpp"
#include "bench/model/transformer.hpp"

namespace ringside {

using Keys = std::span<const std::string_view>;

// Places in the file, each an object or a list of them by layer. The first that gives a value counts.
using Places = std::vector<const Json*>;

Json parse_model_json(std::string_view text, std::string_view path);

// The language model, and then each object around it.
Places language_model_of(const Json& config);

// A list has an entry for each layer. Null and false stand for "not set".
std::set<int> numbers_under(const Json& place, std::string_view key);

// The value on which all spellings and layers agree, or 0 where there is none. Values below `least` do not
// count.
int find_number(const Places& places, Keys keys, int least = 1);

bool says(const Places& places, std::string_view key, const Json& value);

int hidden_size_of(const Places& model);

// Absent for a dense model.
std::optional<ModelShape> exchange_of(const Json& config);

}  // namespace ringside
