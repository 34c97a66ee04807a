#include "bench/formats/history/accepted_file.hpp"

#include "bench/formats/record_json.hpp"

namespace ringside {

constexpr int kAcceptedSchema = 1;

void visit_fields(RecordOf<AcceptedLevel> auto& level, auto& visit) {
  visit.required("id", level.id);
  visit.required("run", level.run);
  visit.required("time_us", level.time_us);
}

std::string accepted_to_json(const std::vector<AcceptedLevel>& accepted) {
  return dump_json({{"schema", kAcceptedSchema}, {"accepted", RecordWriter::write(accepted)}}, 1) + '\n';
}

std::vector<AcceptedLevel> accepted_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  return naming(fmt::format("{} is not a list of accepted changes", source), [&] {
    RecordReader reader(json);
    int schema = 0;
    reader.required("schema", schema);
    if (schema != kAcceptedSchema)
      throw InputError("its schema is {}, and this version reads {}", schema, kAcceptedSchema);
    std::vector<AcceptedLevel> accepted;
    reader.required("accepted", accepted);
    return accepted;
  });
}

}  // namespace ringside
