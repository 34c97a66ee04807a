#include "bench/config/model_json.hpp"

#include <algorithm>

namespace ringside {
namespace {

// Where a model of several parts keeps its language model.
constexpr auto kLanguageModels =
    name_list("text_config", "llm_config", "language_config", "thinker_config", "decoder_config");
constexpr auto kHiddenKeys = name_list("hidden_size", "d_model", "n_embd", "dim");

// Python writes NaN and Infinity, which JSON lacks. They become strings, which matter only where they are
// read.
std::string with_non_finite_quoted(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    size_t length = 1;
    if (text[0] == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
      ++length;
    } else if (text.starts_with("//") || text.starts_with("/*")) {
      length = text.find(text[1] == '/' ? "\n" : "*/", 2);
    }
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    json.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return json;
}

const Json* first_member(const Json& object, Keys keys) {
  for (const std::string_view key : keys) {
    if (const Json* member = find_member(object, key)) return member;
  }
  return nullptr;
}

}  // namespace

Json parse_model_json(std::string_view text, std::string_view path) {
  return parse_json(with_non_finite_quoted(text), path);
}

Places language_model_of(const Json& config) {
  Places places{&config};
  while (const Json* inner = first_member(*places.front(), kLanguageModels))
    places.insert(places.begin(), inner);
  return places;
}

std::set<int> numbers_under(const Json& place, std::string_view key) {
  std::set<int> numbers;
  for (const Json& object : items_of(&place)) {
    for (const Json& value : items_of(find_member(object, key))) {
      if (value.is_null() || value == false) continue;
      naming(key, [&] {
        numbers.insert(static_cast<int>(std::min<int64_t>(parse_quantity(scalar_text(value)), INT32_MAX)));
      });
    }
  }
  return numbers;
}

int find_number(const Places& places, Keys keys, int least) {
  for (const Json* place : places) {
    int found = 0;
    std::string_view found_key;
    for (const std::string_view key : keys) {
      for (const int number : numbers_under(*place, key)) {
        if (number < least || number == found) continue;
        if (found_key == key) {
          throw InputError("{} is {} in one layer and {} in another", key, found, number);
        }
        if (found != 0) {
          throw InputError("{} is {} but {} is {}", found_key, found, key, number);
        }
        found = number;
        found_key = key;
      }
    }
    if (found != 0) return found;
  }
  return 0;
}

bool says(const Places& places, std::string_view key, const Json& value) {
  return std::ranges::any_of(places, [&](const Json* place) {
    const Json* given = find_member(*place, key);
    return given != nullptr && *given == value;
  });
}

int hidden_size_of(const Places& model) {
  for (const Json* place : model) {
    for (const std::string_view key : kHiddenKeys) {
      if (const int hidden = find_number({place}, name_list(key)); hidden != 0) return hidden;
    }
  }
  throw InputError("there is no hidden_size; is this a Hugging Face config.json?");
}

}  // namespace ringside
