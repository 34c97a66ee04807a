#include "bench/formats/json.hpp"

#include <algorithm>
#include <istream>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kFewKeys = 16;
constexpr size_t kMostKeys = 100'000;  // a quantised model's config may have one for each weight

// Builds the value as the library's parser reads it. The library's own builder has no limit on depth, lets a
// key repeat, and takes quadratic time over a wide ordered object or, with a callback, a long list.
class Builder : public Json::json_sax_t {
 public:
  explicit Builder(const JsonStream& stream) : stream_(stream) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(size_t size) override { return start_array(size); }

  bool start_array(size_t /*size*/) override {
    if (open_.size() > kDeepest) throw InputError("nested deeper than {} levels", kDeepest);
    open_.emplace_back();
    return true;
  }

  bool key(std::string& name) override {
    Level& level = open_.back();
    // Most objects have few keys, and a search of those is far quicker than a set.
    const auto few = std::span(level.keys).first(std::min(level.keys.size(), kFewKeys));
    if (std::ranges::count(few, name) > 0 ||
        (few.size() == kFewKeys && !level.later_keys.insert(name).second))
      throw InputError("the key '{}' is given twice", name.substr(0, 60));
    if (level.keys.size() == kMostKeys) throw InputError("an object has over {} keys", kMostKeys);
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
    throw InputError("not valid UTF-8 JSON: {}", message.substr(message.find(' ') + 1, 300));
  }

  Json take() { return std::move(open_.front().values.front()); }

 private:
  struct Level {
    std::vector<std::string> keys;
    std::unordered_set<std::string> later_keys;
    Json::array_t values;
  };

  bool add(Json value) {
    const bool in_list = stream_.take && open_.size() == 3 && open_[2].keys.empty() &&
                         !open_[1].keys.empty() && open_[1].keys.back() == stream_.list;
    if (in_list) {
      stream_.take(value);
    } else {
      open_.back().values.push_back(std::move(value));
    }
    return true;
  }

  bool close(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  const JsonStream& stream_;
  std::vector<Level> open_ = std::vector<Level>(1);  // the first holds the document
};

// Hands the library one piece of text after another.
class Pieces : public std::streambuf {
 public:
  Pieces(std::string_view first, const JsonStream& stream) : first_(first), stream_(stream) {}

  bool blank = true;  // so far

 private:
  int_type underflow() override {
    std::string_view piece = std::exchange(first_, {});
    if (piece.empty() && stream_.more_text) piece = stream_.more_text();
    if (piece.empty()) return traits_type::eof();
    blank &= trim(piece).empty();
    if (piece.find('\0') != std::string_view::npos)  // which the library takes for the end
      throw InputError("not valid UTF-8 JSON: it has a zero byte; save it as UTF-8");
    char* begin = const_cast<char*>(piece.data());  // it is only read
    setg(begin, begin, begin + piece.size());
    return traits_type::to_int_type(*begin);
  }

  std::string_view first_;
  const JsonStream& stream_;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view source, const JsonStream& stream) {
  Pieces pieces(text, stream);
  try {
    std::istream input(&pieces);
    Builder builder(stream);
    Json::sax_parse(input, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return builder.take();
  } catch (const InputError& error) {
    throw InputError("{}: {}", source, pieces.blank ? "it is empty" : error.what());
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ringside
