#include "bench/formats/cluster/acceptance_json.hpp"

#include "bench/formats/record_json.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {

void visit_fields(RecordOf<Spec> auto& s, auto& visit) {
  visit("gpu", s.gpu);
  visit("hosts", s.hosts);
  visit("gpus_per_host", s.gpus_per_host);
  visit("nics_per_host", s.nics_per_host);
  visit("nic_gbit_s", s.nic_gbit_s);
  visit("gpus_per_nvlink_domain", s.gpus_per_nvlink_domain);
}

void visit_fields(RecordOf<StageRecord> auto& s, auto& visit) {
  visit.required("stage", s.stage);
  visit.required("finished", s.finished);
  visit.unless_empty("not_run", s.not_run);
  visit("needed", s.needed);
}

void visit_fields(RecordOf<AloneFigure> auto& a, auto& visit) {
  visit.required("id", a.id);
  visit.required("rank", a.rank);
  visit.required("rate", a.rate);
}

void visit_fields(RecordOf<ErrorCounter> auto& c, auto& visit) {
  visit.required("rank", c.rank);
  visit.unless_empty("nic", c.nic);
  visit.required("name", c.name);
  visit("grave", c.grave);
  visit.required("before", c.before);
  visit.required("after", c.after);
  visit("is_full", c.is_full);
}

void visit_fields(RecordOf<ErrorCounts> auto& c, auto& visit) {
  visit("gpus_read", c.gpus_read);
  visit("hosts_read", c.hosts_read);
  visit("raised", c.raised);
}

void visit_fields(RecordOf<CommunicatorCost> auto& c, auto& visit) {
  visit.required("seconds", c.seconds);
  visit("gpu_bytes", c.gpu_bytes);
  visit("host_bytes", c.host_bytes);
}

void visit_fields(RecordOf<Acceptance> auto& a, auto& visit) {
  visit.required("status", a.status);
  visit.unless_empty("reason", a.reason);
  visit("quick", a.quick);
  visit("spec", a.spec);
  visit("threshold", a.threshold);
  visit("has_gpus", a.has_gpus);
  visit.unless_empty("ranks_without_gpu", a.ranks_without_gpu);
  visit.required("stages", a.stages);
  visit("alone", a.alone);
  visit("errors", a.errors);
  visit("communicator", a.communicator);
  visit.required("run", a.run);
}

namespace {

constexpr int kSchema = 1;

void hide_secrets(Acceptance& acceptance) {
  remove_secrets(acceptance.run);
  acceptance.reason = without_secrets(acceptance.reason);
  for (StageRecord& stage : acceptance.stages) stage.not_run = without_secrets(stage.not_run);
}

// A stage that is left out would be passed over unseen.
void check(const Acceptance& acceptance) {
  if (!std::ranges::equal(acceptance.stages, Acceptance().stages, {}, &StageRecord::stage,
                          &StageRecord::stage))
    throw InputError("'stages' must list every stage once, in order");
  if (acceptance.threshold && (*acceptance.threshold <= 0 || *acceptance.threshold >= 1))
    throw InputError("'threshold' must be between 0 and 1");
  const Spec& spec = acceptance.spec;
  if (spec.gpus_per_host.value_or(0) < 0 || spec.nics_per_host.value_or(1) < 1 || spec.nics_per_host > 1024 ||
      spec.nic_gbit_s.value_or(1) <= 0)
    throw InputError("'spec' has a number out of range");
}

}  // namespace

std::string acceptance_to_json(Acceptance acceptance) {
  hide_secrets(acceptance);
  Json json{{"schema", kSchema}};
  json.update(RecordWriter::write(acceptance));
  return dump_json(json, 1) + '\n';
}

Acceptance acceptance_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  return naming(fmt::format("{} is not a record of 'ringside accept'", source), [&] {
    int schema = 0;
    RecordReader(json).required("schema", schema);
    if (schema != kSchema) throw InputError("its schema is {}, and this version reads {}", schema, kSchema);
    Acceptance acceptance;
    acceptance.stages.clear();
    RecordReader::read(json, acceptance);
    check(acceptance);
    hide_secrets(acceptance);
    return acceptance;
  });
}

}  // namespace ringside
