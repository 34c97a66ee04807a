#include "bench/formats/json.hpp"

#include <fmt/core.h>

#include <unordered_set>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kMostKeys = 100'000;  // a quantised model's config may have one for each weight

// Builds the value as the library's parser reads it. The library's own builder has no limit on depth, lets a
// key repeat, and takes quadratic time over a wide ordered object or, with a callback, a long list.
class Builder : public Json::json_sax_t {
 public:
  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(size_t size) override { return start_array(size); }

  bool start_array(size_t /*size*/) override {
    if (open_.size() > kDeepest) throw InputError(fmt::format("nested deeper than {} levels", kDeepest));
    open_.emplace_back();
    return true;
  }

  bool key(std::string& name) override {
    Level& level = open_.back();
    if (!level.seen.insert(name).second)
      throw InputError(fmt::format("the key '{}' is given twice", name.substr(0, 60)));
    if (level.seen.size() > kMostKeys) throw InputError(fmt::format("an object has over {} keys", kMostKeys));
    level.keys.push_back(name);
    return true;
  }

  bool end_object() override {
    Level& level = open_.back();
    Json::object_t object;
    object.reserve(level.keys.size());
    for (size_t i = 0; i < level.keys.size(); ++i)
      object.emplace_back(std::move(level.keys[i]), std::move(level.values[i]));
    return close(std::move(object));
  }

  bool end_array() override { return close(std::move(open_.back().values)); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();  // after the library's "[json.exception...] "
    throw InputError(fmt::format("not valid UTF-8 JSON: {}", message.substr(message.find(' ') + 1, 300)));
  }

  Json take() { return std::move(open_.front().values.front()); }

 private:
  struct Level {
    std::vector<std::string> keys;
    std::unordered_set<std::string> seen;
    Json::array_t values;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool close(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  std::vector<Level> open_ = std::vector<Level>(1);  // the first holds the document
};

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  try {
    if (text.find('\0') != std::string_view::npos)  // which the library takes for the end
      throw InputError("not valid UTF-8 JSON: it has a zero byte; save it as UTF-8");
    if (trim(text).empty()) throw InputError("it is empty");
    Builder builder;
    Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return builder.take();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ringside
