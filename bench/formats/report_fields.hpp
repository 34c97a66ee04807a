// The fields of each record in a report, listed once for both writing and reading.
#pragma once

#include <concepts>
#include <type_traits>

#include "bench/model/result.hpp"

namespace ringside {

template <class T, class Record>
concept RecordOf = std::same_as<std::remove_const_t<T>, Record>;

// `visit.required(name, member)` is a field without which the record means nothing. `visit(name, member)` may
// be absent from a file, so every field added after the first release is of that kind.
// `visit.exact` is a required number that keeps all its digits.
// `visit.metrics` is every metric that is set, and `visit.reserve` gives some a place that is null otherwise.
void visit_fields(RecordOf<Summary> auto& s, auto& visit) {
  visit.required("p50", s.p50);
  visit("mean", s.mean);
  visit("min", s.min);
  visit("max", s.max);
  visit("p99", s.p99);
  visit("p25", s.p25);
  visit("p75", s.p75);
  visit("stddev", s.stddev);
}

void visit_fields(RecordOf<RankResult> auto& r, auto& visit) {
  visit.required("rank", r.rank);
  visit.required("time_us", r.time_us);
  visit("late_us", r.late_us);
  visit.metrics(r.metrics);
}

void visit_fields(RecordOf<KernelResult> auto& k, auto& visit) {
  visit.required("name", k.name);
  visit("phase", k.phase);
  visit("launches", k.launches);
  visit("launches_per_call", k.launches_per_call);
  visit("grid", k.grid);
  visit("block", k.block);
  visit.required("time_us", k.time_us);
}

// A phase's name is its key in the `phases` object.
void visit_fields(RecordOf<PhaseResult> auto& p, auto& visit) {
  visit.required("time_us", p.time_us);
  visit("rank_mean_us", p.rank_mean_us);
  visit("skew_us", p.skew_us);
  visit("bytes", p.bytes);
  visit("ranks", p.ranks);
}

void visit_fields(RecordOf<GroupResult> auto& g, auto& visit) {
  visit.required("ranks", g.ranks);
  visit("size_bytes", g.size_bytes);
  visit.required("time_us", g.time_us);
  visit("algbw_gb_s", g.algbw_gb_s);
  visit("busbw_gb_s", g.busbw_gb_s);
}

void visit_fields(RecordOf<StepResult> auto& s, auto& visit) {
  visit.required("step", s.step);
  visit("op", s.op);
  visit("ranks", s.ranks);
  visit("size_bytes", s.size_bytes);
  visit.required("time_us", s.time_us);
  visit("shortest_us", s.shortest_us);
}

void visit_fields(RecordOf<BesideResult> auto& b, auto& visit) {
  visit.required("compute_us", b.compute_us);
  visit.required("alone_us", b.alone_us);
  visit.required("together_us", b.together_us);
  visit.required("exposed_us", b.exposed_us);
  visit("blocks", b.blocks);
}

void visit_fields(RecordOf<Throttling> auto& t, auto& visit) {
  visit.required("rank", t.rank);
  visit("sm_mhz", t.sm_mhz);
  visit("reasons", t.reasons);
}

void visit_fields(RecordOf<ClockResult> auto& c, auto& visit) {
  visit("sm_mhz", c.sm_mhz);
  visit("memory_mhz", c.memory_mhz);
  visit("throttled", c.throttled);
  visit.unless_empty("throttling_unknown", c.throttling_unknown);
}

void visit_fields(RecordOf<SoakResult> auto& s, auto& visit) {
  visit.required("passes", s.passes);
  visit("first_us", s.first_us);
  visit("last_us", s.last_us);
  visit("drift", s.drift);
  visit("drifted", s.drifted);
  visit("stalls", s.stalls);
  visit("longest_us", s.longest_us);
  visit("longest_at_s", s.longest_at_s);
  visit("throttled_passes", s.throttled_passes);
}

void visit_fields(RecordOf<ListFile> auto& f, auto& visit) {
  visit.required("path", f.path);
  visit.required("rows", f.rows);
}

void visit_fields(RecordOf<CaseResult> auto& c, auto& visit) {
  visit.required("id", c.id);
  visit("params", c.params);
  visit("resolved", c.resolved);
  visit.required("status", c.status);
  visit.unless_empty("reason", c.reason);
  visit.unless_empty("cause", c.cause);
  visit.unless_empty("failed_rank", c.failed_rank);
  visit("timer", c.timer);
  visit("time_us", c.time_us);
  visit.reserve({"algbw_gb_s", "busbw_gb_s"});
  visit("wrong", c.wrong);
  visit.reserve({"skew_us", "clock_error_us"});
  visit("late_rank", c.late_rank);
  visit("samples", c.samples);
  visit("spoiled_samples", c.spoiled_samples);
  visit.reserve({"rank_mean_us", "link_bytes", "floor_us", "floor_share", "imbalance"});
  visit.metrics(c.metrics);
  visit.unless_empty("expected", c.expected);
  visit.unless_empty("missed", c.missed);
  visit.unless_empty("phases", c.phases);
  visit("kernels", c.kernels);
  visit("ranks", c.ranks);
  visit.unless_empty("ranks_file", c.ranks_file);
  visit.unless_empty("groups", c.groups);
  visit.unless_empty("groups_file", c.groups_file);
  visit.unless_empty("steps", c.steps);
  visit.unless_empty("beside", c.beside);
  visit("clocks", c.clocks);
  visit("soak", c.soak);
}

void visit_fields(RecordOf<GpuInfo> auto& g, auto& visit) {
  visit("uuid", g.uuid);
  visit("name", g.name);
  visit("host", g.host);
  visit("pci_bus_id", g.pci_bus_id);
  visit("compute_capability", g.compute_capability);
  visit("sms", g.sms);
  visit("memory_bytes", g.memory_bytes);
  visit("mps", g.mps);
  visit("ranks", g.ranks);
}

void visit_fields(RecordOf<HostInfo> auto& h, auto& visit) {
  visit("name", h.name);
  visit("ranks", h.ranks);
}

void visit_fields(RecordOf<StalledRank> auto& r, auto& visit) {
  visit.required("rank", r.rank);
  visit("host", r.host);
  visit("evidence", r.evidence);
}

void visit_fields(RecordOf<Stall> auto& s, auto& visit) {
  visit("step", s.step);
  visit("phase", s.phase);
  visit("ranks", s.ranks);
  visit("behind", s.behind);
}

void visit_fields(RecordOf<EarlierJob> auto& j, auto& visit) {
  visit("started", j.started);
  visit("cases", j.cases);
  visit("hosts", j.hosts);
}

void visit_fields(RecordOf<SoakInfo> auto& s, auto& visit) {
  visit("seconds", s.seconds);
  visit("passes", s.passes);
  visit("first_resident_bytes", s.first_resident_bytes);
  visit("last_resident_bytes", s.last_resident_bytes);
}

void visit_fields(RecordOf<StepInfo> auto& s, auto& visit) {
  visit("model", s.model);
  visit("phase", s.phase);
  visit("plan", s.plan);
  visit("parameters", s.parameters);
  visit("sequence", s.sequence);
  visit.required("ranks", s.ranks);
  visit.required("tokens", s.tokens);
  visit.exact("calls", s.calls);
  visit("bubble", s.bubble);
  visit("left_out", s.left_out);
  visit.unless_empty("altered", s.altered);
}

void visit_fields(RecordOf<PcieLink> auto& p, auto& visit) {
  visit("generation", p.generation);
  visit("width", p.width);
  visit("max_generation", p.max_generation);
  visit("max_width", p.max_width);
  visit("gb_s", p.gb_s);
  visit("may_idle", p.may_idle);
}

void visit_fields(RecordOf<GpuLinks> auto& l, auto& visit) {
  visit.required("target", l.target);
  visit.required("count", l.count);
}

void visit_fields(RecordOf<PciDevice> auto& d, auto& visit) {
  visit.required("name", d.name);
  visit("model", d.model);
  visit("bus_id", d.bus_id);
  visit("numa", d.numa);
  visit("switches", d.switches);
  visit("uplink_gb_s", d.uplink_gb_s);
  visit("pcie", d.pcie);
  visit("speed_gbit_s", d.speed_gbit_s);
  visit("links", d.links);
  visit("links_known", d.links_known);
  visit.unless_empty("variant", d.variant);
  visit("port_up", d.port_up);
  visit("gpu_direct", d.gpu_direct);
}

void visit_fields(RecordOf<RankPlace> auto& r, auto& visit) {
  visit.required("rank", r.rank);
  visit("cpus", r.cpus);
  visit("numa", r.numa);
  visit("gpu", r.gpu);
}

void visit_fields(RecordOf<NumaNode> auto& n, auto& visit) {
  visit.required("id", n.id);
  visit("cpus", n.cpus);
}

void visit_fields(RecordOf<HostTopology> auto& h, auto& visit) {
  visit.required("name", h.name);
  visit("alike", h.alike);
  visit("summary", h.summary);
  visit("numa_nodes", h.numa_nodes);
  visit("gpus", h.gpus);
  visit("nics", h.nics);
  visit("ranks", h.ranks);
  visit.unless_empty("unknown_devices", h.unknown_devices);
  visit("partial", h.partial);
  visit.unless_empty("driver_fault", h.driver_fault);
}

void visit_fields(RecordOf<RunInfo> auto& r, auto& visit) {
  visit.required("ranks", r.ranks);
  visit("shared_gpu", r.shared_gpu);
  visit("name", r.name);
  visit("started", r.started);
  visit("wall_s", r.wall_s);
  visit("planned_cases", r.planned_cases);
  visit("versions", r.versions);
  visit("hosts", r.hosts);
  visit("gpus", r.gpus);
  visit("topology", r.topology);
  visit("copy_gb_s", r.copy_gb_s);
  visit("environment", r.environment);
  visit("command", r.command);
  visit.embedded_json("config", r.config_json);
  visit.unless_empty("plan_digest", r.plan_digest);
  visit.unless_empty("links", r.links);
  visit.unless_empty("resumed_from", r.resumed_from);
  visit.unless_empty("step", r.step);
  visit("soak", r.soak);
  visit("stall", r.stall);
}

}  // namespace ringside
