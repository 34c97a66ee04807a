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
    if (!keys_.back().insert(name).second)
      throw InputError(fmt::format("the key '{}' is given twice", name.substr(0, 60)));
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

// The second pass. The library's own searches an ordered object for each new key, and copies every member
// whenever the object grows.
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
    open_.emplace_back();
    return true;
  }

  bool key(std::string& name) override {
    open_.back().keys.push_back(name);
    return true;
  }

  bool end_object() override {
    auto& [keys, values] = open_.back();
    Json::object_t object;
    object.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) object.emplace_back(std::move(keys[i]), std::move(values[i]));
    return close(std::move(object));
  }

  bool end_array() override { return close(std::move(open_.back().values)); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;  // the first pass has none
  }

  Json take() { return std::move(open_.front().values.front()); }

 private:
  struct Level {
    std::vector<std::string> keys;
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

  std::vector<Level> open_ = std::vector<Level>(1);
};

void walk(std::string_view text, Json::json_sax_t& visitor) {
  Json::sax_parse(text, &visitor, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  try {
    if (text.find('\0') != std::string_view::npos)  // which the library takes for the end
      throw InputError("not valid UTF-8 JSON: it has a zero byte; save it as UTF-8");
    if (trim(text).empty()) throw InputError("it is empty");
    Screen screen;
    walk(text, screen);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
  Builder builder;
  walk(text, builder);
  return builder.take();
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ringside
