#include "bench/formats/json.hpp"

#include <fmt/core.h>

#include <unordered_set>
#include <vector>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kMostKeys = 4096;  // an ordered object finds a key by linear search

// A first pass that builds nothing, and refuses what the library's parser would let through.
class Screen : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) throw InputError(fmt::format("the key '{}' is given twice", name));
    if (keys_.back().size() > kMostKeys)
      throw InputError(fmt::format("an object has over {} keys", kMostKeys));
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();  // after the library's "[json.exception...] "
    throw InputError(fmt::format("not valid UTF-8 JSON: {}", message.substr(message.find(' ') + 1, 300)));
  }

 private:
  bool enter() {
    if (keys_.size() == kDeepest) throw InputError(fmt::format("nested deeper than {} levels", kDeepest));
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::unordered_set<std::string>> keys_;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  try {
    Screen screen;
    Json::sax_parse(text, &screen, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ringside
