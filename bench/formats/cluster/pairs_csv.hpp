// Tables of pair results: the links.csv that `links` writes, and other tools' summaries.
#pragma once

#include <filesystem>

#include "bench/formats/cluster/pair_columns.hpp"
#include "bench/model/enums.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

inline constexpr size_t kLargestTableBytes = size_t{1} << 30;   // but for a links.csv
inline constexpr size_t kLargestLinksBytes = size_t{32} << 30;  // all pairs of 4,096 hosts of 8 rails

// One direction of one pair.
struct LinkRow {
  PairResult result;
  std::string path;
  int round = 0;
  CaseStatus status = CaseStatus::Ok;
  std::string reason;
  Nic from_nic;  // these three are empty unless the pair crossed the network
  Nic to_nic;
  std::string network;
};

inline constexpr const char* kLinksHeader =
    "from,to,from_rank,to_rank,path,round,alone,status,latency_us,bandwidth_gb_s,spread,reason,"
    "from_local_rank,to_local_rank,from_gpu,to_gpu,from_nic,to_nic,from_nic_source,to_nic_source,network\n";

std::string link_to_csv(const LinkRow& row, const std::vector<Endpoint>& endpoints);

// Each throws InputError.
PairResults pairs_from_csv(std::string_view text, const std::string& source, const ColumnChoice& choice);
PairResults read_pairs(const std::filesystem::path& file, const ColumnChoice& choice = {});

}  // namespace ringside
