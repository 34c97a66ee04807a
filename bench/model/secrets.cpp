#include "bench/model/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool has_any(std::string_view text, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != kNone; });
}

bool is_secret_word(std::string_view word) {
  constexpr auto kHarmless = name_list("pkey", "pkeys", "qkey", "lkey", "mkey", "rkey", "rkeys", "bypass",
                                       "tokenizer", "tokenizers", "author", "authors");
  constexpr auto kEndings = name_list("key", "keys", "pass", "pwd", "cred", "creds", "jwt");
  constexpr auto kParts =
      name_list("token", "secret", "passw", "passphrase", "passcode", "credential", "auth", "cookie",
                "bearer", "signature", "webhook", "apikey", "accesskey");
  word = word.substr(0, word.find_last_not_of("0123456789") + 1);
  if (is_among(word, kHarmless)) return false;
  return has_any(word, kParts) ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return word.ends_with(ending); });
}

// Each of the following is asked about one place in a text, and gives the secret that it sees from there.
struct Stretch {
  size_t begin = 0;
  size_t end = 0;
};

size_t end_of(std::string_view text, std::string_view stops, size_t from) {
  return std::min(text.find_first_of(stops, from), text.size());
}

// "://user:password@", where the password may itself hold any character.
Stretch user_of_url(std::string_view text, size_t at) {
  if (!text.substr(at).starts_with("://") || text.substr(at).starts_with(":///")) return {};
  const size_t begin = at + 3;
  const size_t length = text.substr(begin, text.find("://", begin) - begin).rfind('@');
  return length == kNone ? Stretch{} : Stretch{begin, begin + length};
}

// "user:password@host", with no scheme. The password may hold a slash, as a key in base64 does. A list of
// folders, "/a:/opt/nccl@2.30", and an image, "registry:5000/nccl@sha256:...", hold no password.
Stretch password_before_host(std::string_view text, size_t at) {
  if (text[at] != ':') return {};
  const size_t end = end_of(text, "@:, \t\n", at + 1);
  if (!text.substr(end).starts_with('@') || text.substr(end).starts_with("@sha256:")) return {};
  const std::string_view password = text.substr(at + 1, end - at - 1);
  const bool is_path = password.find('/') != kNone && password.find_first_of("/.~$") == 0;
  return is_path ? Stretch{} : Stretch{at + 1, end};
}

// NAME=VALUE, NAME:VALUE, NAME: VALUE, "NAME": "VALUE", --NAME VALUE or Bearer VALUE.
Stretch value_of_secret(std::string_view text, size_t at, std::string_view name) {
  const std::string_view rest = text.substr(at + name.size());
  const bool in_path = at > 0 && text[at - 1] == '/';
  const bool in_prose = rest.starts_with(": ") && is_among(name, name_list("key", "keys", "pass"));
  const bool assigned = rest.starts_with('=') || rest.starts_with("\":") || rest.starts_with("':") ||
                        (rest.starts_with(':') && !in_prose && !in_path);
  const bool spaced = rest.starts_with(' ') && (name.starts_with("--") || name == "Bearer");
  if (!(assigned || spaced) || !is_secret_name(name)) return {};
  size_t begin = assigned ? text.find_first_of("=:", at) + 1 : at + name.size();
  if (!rest.starts_with('=')) begin = std::min(text.find_first_not_of(' ', begin), text.size());
  const std::string_view first = text.substr(begin, 1);
  if (first == "\"" || first == "'") return {begin + 1, end_of(text, first, begin + 1)};
  const size_t end = end_of(text, " \t\n", begin);
  // In HTTP's Authorization the secret follows the name of its scheme.
  const bool is_scheme = is_among(canonical_name(text.substr(begin, end - begin)),
                                  name_list("bearer", "basic", "token", "apikey"));
  return {begin, is_scheme && end < text.size() ? end_of(text, " \t\n", end + 1) : end};
}

// A service's prefix, and then more letters and digits in a row than a file's name would have.
Stretch known_token(std::string_view text, size_t at, std::string_view word) {
  constexpr int kLeastRandom = 16;
  constexpr auto kPrefixes = name_list("hf_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-",
                                       "xoxb-", "xoxp-", "nvapi-", "AKIA", "ASIA", "AIza", "eyJ");
  if (std::ranges::none_of(kPrefixes, [&](std::string_view prefix) { return word.starts_with(prefix); }) ||
      std::search_n(word.begin(), word.end(), kLeastRandom, true,
                    [](char c, bool /*wanted*/) { return is_alphanumeric(c); }) == word.end())
    return {};
  size_t end = at;
  while (end < text.size() && (is_name_character(text[end]) || text[end] == '.')) ++end;
  return {at, end};
}

Stretch secret_from(std::string_view text, size_t at) {
  if (!is_name_character(text[at])) {
    const Stretch user = user_of_url(text, at);
    return user.end > user.begin ? user : password_before_host(text, at);
  }
  if (at > 0 && is_name_character(text[at - 1])) return {};
  const std::string_view rest = text.substr(at);
  const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
  const Stretch token = known_token(text, at, word);
  return token.end > token.begin ? token : value_of_secret(text, at, word);
}

// An environment's label, "A=1+B=2". The digest is too short to give a secret away.
std::string label_without_secrets(std::string_view label) {
  constexpr std::string_view kMark = "hidden~";
  std::vector<std::string> settings;
  for (const std::string_view setting : split(label, '+')) {
    const size_t value_at = setting.find('=') + 1;
    const std::string_view value = setting.substr(value_at);
    if (value.starts_with(kMark) || without_secrets(setting) == setting) {
      settings.emplace_back(setting);
      continue;
    }
    uint32_t hash = 0x811c9dc5;
    for (const unsigned char c : value) hash = (hash ^ c) * 0x01000193;
    settings.push_back(fmt::format("{}{}{:04x}", setting.substr(0, value_at), kMark, hash >> 16));
  }
  return fmt::to_string(fmt::join(settings, "+"));
}

// A text that hides nothing, such as a step that is no case, stays as it is.
void clean_id(std::string& id) {
  CaseKey key(id);
  for (auto& [axis, value] : key.parts) {
    if (axis == "env") value = label_without_secrets(value);
  }
  if (key != CaseKey(id)) id = key.text();
}

void clean_values(Fields& fields) {
  constexpr std::string_view kOpening = "env[";
  for (auto& [name, value] : fields) {
    if (const size_t at = name.find(kOpening); at != kNone) {
      const size_t begin = at + kOpening.size();
      const size_t length = end_of(name, "]", begin) - begin;
      name.replace(begin, length, label_without_secrets(name.substr(begin, length)));
    }
    if (auto* text = std::get_if<std::string>(&value)) *text = without_secrets(*text);
  }
}

void clean_command(std::vector<std::string>& words) {
  bool is_value = false;
  for (std::string& word : words) {
    const bool hidden = is_value && !word.starts_with("--");
    is_value = word.starts_with('-') && word.find('=') == kNone && is_secret_name(word);
    word = hidden ? std::string(kHidden) : without_secrets(word);
  }
}

}  // namespace

bool is_secret_name(std::string_view name) {
  // Amounts of keys or of a model's tokens, and the shell's own folders.
  constexpr auto kMeasures = name_list("size", "count", "length", "bits", "spread", "timeout");
  constexpr auto kCounting = name_list("max", "min", "num", "per");
  constexpr auto kHarmless = name_list("tokens", "__tokens", "pwd", "oldpwd");
  const std::string lower = canonical_name(name);
  std::vector<std::string_view> words = split(lower, '_');
  if (is_among(words.back(), kMeasures) || (is_among(lower, kHarmless) && name != "pwd")) return false;
  // Short words that mean something else further forward, as in NCCL_PAT_ENABLE.
  if (is_among(words.back(), name_list("pw", "pat", "psk", "sas", "sig"))) return true;
  if (std::ranges::find_first_of(words, kCounting) != words.end()) std::erase(words, "tokens");
  return std::ranges::any_of(words, is_secret_word);
}

std::string without_secrets(std::string_view text) {
  std::string clean;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const Stretch secret = secret_from(text, at);
    if (secret.end <= secret.begin) {
      ++at;
      continue;
    }
    clean.append(text.substr(copied, secret.begin - copied)).append(kHidden);
    at = copied = secret.end;
  }
  return clean.append(text.substr(copied));
}

bool holds_secret(std::string_view name, std::string_view value) {
  return is_secret_name(name) || without_secrets(value) != value;
}

bool is_recorded_setting(std::string_view name) {
  // Open MPI passes its job's key and addresses as OMPI_MCA_ variables too, so its frameworks are named.
  constexpr auto kPrefixes =
      name_list("NCCL_", "RCCL_", "UCX_", "FI_", "CUDA_", "HSA_", "MPIR_CVAR_", "OMPI_MCA_accelerator",
                "OMPI_MCA_btl", "OMPI_MCA_coll", "OMPI_MCA_hwloc_", "OMPI_MCA_mpi_", "OMPI_MCA_mtl",
                "OMPI_MCA_op", "OMPI_MCA_osc", "OMPI_MCA_pml", "OMPI_MCA_rmaps_", "OMPI_MCA_smsc");
  // A job's own addresses, keys and scratch paths, which would differ between any two runs.
  constexpr auto kOfOneJob =
      name_list("_uri", "psm2_uuid", "psm3_uuid", "opx_uuid", "precondition", "comm_id",
                "ch3_interface_hostname", "cuda_mps_pipe_directory", "cuda_mps_log_directory");
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }) &&
         !has_any(canonical_name(name), kOfOneJob) && !is_secret_name(name);
}

void record_setting(Fields& settings, std::string_view assignment, std::string_view origin) {
  const size_t equals = assignment.find('=');
  const std::string_view name = trim(assignment.substr(0, equals));
  if (equals == kNone || !is_recorded_setting(name)) return;
  settings.emplace_back(fmt::format("{}{}", origin, name),
                        without_secrets(trim(assignment.substr(equals + 1))));
}

void remove_secrets(RunInfo& run) {
  // A variable's name may follow that of its file, or of its environment.
  std::erase_if(run.environment, [](const auto& setting) {
    return is_secret_name(std::string_view(setting.first).substr(setting.first.find_last_of(":.]") + 1));
  });
  clean_values(run.environment);
  clean_values(run.versions);
  clean_command(run.command);
  run.name = without_secrets(run.name);
  if (run.stall) clean_id(run.stall->step);
  if (!run.step) return;
  for (std::string* text : {&run.step->model, &run.step->phase, &run.step->plan, &run.step->altered})
    *text = without_secrets(*text);
  for (std::string& part : run.step->left_out) part = without_secrets(part);
}

void remove_secrets(CaseResult& result) {
  clean_id(result.id);
  for (auto& [name, value] : result.params) {
    if (name == "env") value = label_without_secrets(to_text(value));
  }
  clean_values(result.resolved);
  result.reason = without_secrets(result.reason);
}

}  // namespace ringside
