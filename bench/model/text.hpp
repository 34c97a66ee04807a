// Names and numbers as people type them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

inline constexpr int64_t kMebibyte = 1 << 20;

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// Trimmed, in lower case and with '-' as '_': the form in which names are compared.
std::string canonical_name(std::string_view text);

// "unknown WHAT 'given'; did you mean 'nearest'?", with the whole list where it is short.
std::string unknown_name_message(std::string_view what, std::string_view given,
                                 std::span<const std::string_view> valid);

// The position of `given` among `valid`. Throws InputError.
size_t index_of_name(std::string_view what, std::string_view given, std::span<const std::string_view> valid);

// A whole number, 0 or more: "4096", "4K", "4 KiB", "1.5M", "1e6". Suffixes are binary. Throws InputError.
int64_t parse_quantity(std::string_view text);

// A finite number; "5%" is 0.05. Throws InputError.
double parse_number(std::string_view text);

// "4 KiB" where the size is a whole number of some unit, else "4100 B".
std::string format_size(int64_t bytes);

// Three digits or more, and never an exponent.
std::string rate_text(double value);

// FNV-1a, which unlike std::hash is the same in every build.
uint64_t digest_of(std::string_view text);

// "1 case", "2 cases"
std::string counted(size_t count, std::string_view noun);

}  // namespace ringside
