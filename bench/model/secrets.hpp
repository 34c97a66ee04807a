// What a report may hold of a job's settings: the one filter for secret names and values.
#pragma once

#include <string>
#include <string_view>

#include "bench/model/result.hpp"

namespace ringside {

inline constexpr std::string_view kHidden = "***";

// By its words, so that NCCL_DB_PASS is one, and NCCL_IB_PKEY and TOKENIZERS_PARALLELISM are not.
bool is_secret_name(std::string_view name);

// Hides a URL's user and password, the value of a setting or flag that has a secret name, and tokens of
// well-known shapes. A second call changes nothing.
std::string without_secrets(std::string_view text);

bool holds_secret(std::string_view name, std::string_view value);

// Whether a variable tunes a communication library or a GPU, and is neither secret nor new in each job.
bool is_recorded_setting(std::string_view name);

// Adds a line NAME=VALUE where it is such a variable, with `origin` before its name.
void record_setting(Fields& settings, std::string_view assignment, std::string_view origin = {});

// These go over every field that can hold a user's settings, but for the config, which is JSON. Cases whose
// ids differ only in a secret stay apart.
void remove_secrets(RunInfo& run);
void remove_secrets(CaseResult& result);

}  // namespace ringside
