// A trace has millions of events, so no JSON value is ever built.
#include "bench/formats/torch/trace_events.hpp"

#include <istream>
#include <vector>

#include "bench/formats/json.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kLongestValue = size_t{16}
                                 << 20;  // the parser holds a value whole, with the space before it

enum class Place : uint8_t { Outside, Document, Distributed, Events, Event, Arguments, Other };

// Where the next value goes, if it is of that type.
struct Slot {
  std::string* text = nullptr;
  std::optional<double>* number = nullptr;
  Place inner = Place::Other;
};

class EventReader : public Json::json_sax_t, public std::streambuf {
 public:
  EventReader(const std::function<std::string_view()>& more_text, const std::string& source,
              const std::function<void(const TraceEvent&)>& take)
      : more_text_(more_text), source_(source), take_(take) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return number(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }

  bool string(std::string& value) override {
    unused_bytes_ = 0;
    if (slot_.text != nullptr) *slot_.text = value;
    return true;
  }

  bool key(std::string& name) override {
    unused_bytes_ = 0;
    slot_ = slot_for(name);
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (places_.back() == Place::Outside) return open(Place::Document);
    if (places_.back() != Place::Events)
      return open(slot_.inner == Place::Events ? Place::Other : slot_.inner);
    event_ = {};
    return open(Place::Event);
  }

  bool start_array(size_t /*size*/) override {
    header.has_events |= slot_.inner == Place::Events;
    return open(slot_.inner == Place::Events ? Place::Events : Place::Other);
  }

  bool end_object() override {
    if (places_.back() == Place::Event) take_(event_);
    return end_array();
  }

  bool end_array() override {
    places_.pop_back();
    slot_ = {};
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    if (has_ended_ && places_.size() > 1)
      throw InputError("{} is cut short: it ends within its JSON, as when a job is killed while it writes",
                       source_);
    const std::string_view message = error.what();  // after the library's "[json.exception...] "
    throw InputError("{}: not valid UTF-8 JSON: {}", source_, message.substr(message.find(' ') + 1, 200));
  }

  TraceHeader header;

 private:
  int_type underflow() override {
    const std::string_view piece = more_text_();
    has_ended_ = piece.empty();
    if (has_ended_) return traits_type::eof();
    unused_bytes_ += piece.size();
    if (unused_bytes_ > kLongestValue)
      throw InputError("{} has a value that is longer than the limit of {}", source_,
                       format_size(kLongestValue));
    char* begin = const_cast<char*>(piece.data());  // it is only read
    setg(begin, begin, begin + piece.size());
    return traits_type::to_int_type(*begin);
  }

  bool number(double value) {
    unused_bytes_ = 0;
    if (slot_.number != nullptr) *slot_.number = value;
    return true;
  }

  bool open(Place place) {
    if (places_.size() > kDeepest) throw InputError("{} is nested deeper than {} levels", source_, kDeepest);
    places_.push_back(place);
    slot_ = {};
    return true;
  }

  Slot slot_for(std::string_view key) {
    switch (places_.back()) {
      case Place::Document:
        if (key == "traceEvents") return {.inner = Place::Events};
        if (key == "distributedInfo") return {.inner = Place::Distributed};
        return {.text = key == "host_name" ? &header.host : nullptr};
      case Place::Distributed:
        if (key == "rank") return {.number = &header.rank};
        return {.number = key == "world_size" ? &header.world_size : nullptr};
      case Place::Event:
        if (key == "cat") return {.text = &event_.category};
        if (key == "name") return {.text = &event_.name};
        if (key == "ts") return {.number = &event_.start_us};
        if (key == "dur") return {.number = &event_.length_us};
        return {.inner = key == "args" ? Place::Arguments : Place::Other};
      case Place::Arguments:
        return argument_slot(key);
      default:
        return {};
    }
  }

  Slot argument_slot(std::string_view key) {
    if (key == "device") return {.number = &event_.device};
    if (key == "correlation") return {.number = &event_.correlation};
    if (key == "Collective name") return {.text = &event_.collective};
    if (key == "dtype") return {.text = &event_.dtype};
    if (key == "In msg nelems") return {.number = &event_.in_elements};
    if (key == "Out msg nelems") return {.number = &event_.out_elements};
    if (key == "In split size") return {.text = &event_.in_splits};
    if (key == "Process Group Name") return {.text = &event_.group_name};
    if (key == "Process Group Ranks") return {.text = &event_.group_ranks};
    if (key == "Group size") return {.number = &event_.group_size};
    if (key == "Rank") return {.number = &event_.rank};
    return {};
  }

  const std::function<std::string_view()>& more_text_;
  const std::string& source_;
  const std::function<void(const TraceEvent&)>& take_;
  std::vector<Place> places_{Place::Outside};
  Slot slot_;
  TraceEvent event_;
  size_t unused_bytes_ = 0;  // read since the last value
  bool has_ended_ = false;
};

}  // namespace

TraceHeader read_trace_events(const std::function<std::string_view()>& more_text, const std::string& source,
                              const std::function<void(const TraceEvent&)>& take) {
  EventReader reader(more_text, source, take);
  std::istream input(&reader);
  Json::sax_parse(input, &reader);
  return reader.header;
}

}  // namespace ringside
