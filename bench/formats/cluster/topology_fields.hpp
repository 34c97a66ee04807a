// The fields of a topology's records, for report_fields.hpp.
#pragma once

#include <concepts>
#include <type_traits>

#include "bench/model/topology.hpp"

namespace ringside {

template <class T, class Record>
concept RecordOf = std::same_as<std::remove_const_t<T>, Record>;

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

}  // namespace ringside
