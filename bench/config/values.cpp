#include "bench/config/config.hpp"

#include <cctype>
#include <cmath>

#include "bench/config/data_files.hpp"
#include "bench/formats/replay/replay_files.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr size_t kMostValues = 200'000;

std::vector<int64_t> spell_out_range(std::string_view text) {
  const auto parts = split(text, ':');
  const std::string stride = parts.size() == 3 ? canonical_name(parts[2]) : "x2";
  if (parts.size() > 3 || (!stride.starts_with('x') && !stride.starts_with('+'))) {
    throw InputError("'{}' should read FROM:TO:xFACTOR or FROM:TO:+STEP", text);
  }
  const int64_t from = parse_quantity(parts[0]);
  const int64_t to = parse_quantity(parts[1]);
  if (from > to) throw InputError("the range from {} to {} is empty", from, to);
  const bool multiplies = stride[0] == 'x';
  const double factor = multiplies ? parse_number(stride.substr(1)) : 0;
  const int64_t step = multiplies ? 0 : parse_quantity(stride.substr(1));
  if (multiplies ? factor <= 1 || from == 0 : step == 0) {
    throw InputError("a range needs a step above 0, or a factor above 1 and a start above 0");
  }
  std::vector<int64_t> values;
  for (auto value = static_cast<long double>(from); std::round(value) <= to;
       value = multiplies ? value * factor : value + step) {
    if (values.size() == kMostValues) throw InputError("a range has over {} values", kMostValues);
    values.push_back(std::llround(value));
  }
  return values;
}

}  // namespace

ModelShape FilesUnder::model(const std::string& path) {
  const std::string file = model_file_of(path);
  return model_from_file(read_(base_ / file), file);
}

std::shared_ptr<const NumberTable> FilesUnder::traffic(const std::string& path) {
  return traffic_from_file(read_(base_ / path), path);
}

Routing FilesUnder::routing(const std::string& path) {
  const size_t mark = path.rfind('#');
  const bool has_layer = mark != std::string::npos && path.find('.', mark) == std::string::npos;
  const std::string file = has_layer ? path.substr(0, mark) : path;
  if (canonical_name(file).ends_with(".pt")) {
    throw InputError("{} is a PyTorch file; docs/expert-parallel.md shows how to save it as JSON", file);
  }
  return routing_from_file(read_(base_ / file), file, has_layer ? path.substr(mark + 1) : "");
}

std::shared_ptr<const CallOrder> FilesUnder::order(const std::string& path) {
  const std::filesystem::path file = base_ / path;
  return std::make_shared<const CallOrder>(order_from_json(read_(file), file.string()));
}

void AxisValues::add(std::string_view text, AxisFiles& files) {
  if (axis->type == Axis::Type::Text && trim(text).empty()) throw InputError("a value is empty");
  if (axis->type == Axis::Type::Whole && text.find(':') != std::string_view::npos) {
    for (const int64_t value : spell_out_range(text))
      setters.push_back(axis->parse(std::to_string(value), files));
  } else {
    setters.push_back(axis->parse(trim(text), files));
  }
  if (setters.size() > kMostValues) throw InputError("an axis has over {} values", kMostValues);
}

AxisValues values_from_flag(const Axis& axis, std::string_view list, const std::string& place,
                            AxisFiles& files) {
  AxisValues values{&axis, place, {}};
  try {
    for (const std::string_view text : split(list, ',')) {
      const bool padded =
          text.size() > 2 && text[0] == '0' && std::isdigit(static_cast<unsigned char>(text[1])) != 0;
      if (axis.type == Axis::Type::Whole && padded && !values.setters.empty()) {
        throw InputError("a comma parts values, so write '{}' with no thousands separator", list);
      }
      values.add(text, files);
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
  return values;
}

}  // namespace ringside
