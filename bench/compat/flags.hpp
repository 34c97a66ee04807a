// Command lines as getopt reads them, which is how the programs that we stand in for do.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ringside::compat {

using TakeValue = std::function<void(const std::string&)>;

struct Flag {
  char letter = 0;  // 0 where it has only a name
  const char* name = "";
  std::string value_name;  // empty where it takes no value
  std::string help;
  TakeValue take;  // null for a flag of the original's that is refused
};

// False where help was asked for. Throws InputError that names the flag.
bool read_flags(const std::vector<Flag>& flags, std::span<char*> command_line);

std::string describe_flags(const std::vector<Flag>& flags);

// In decimal, or in hexadecimal after 0x. Throws InputError.
int64_t whole_number(const std::string& text, int64_t least, int64_t most);

template <class T>
TakeValue whole_into(T& target, int64_t least, int64_t most) {
  return [&target, least, most](const std::string& text) {
    target = static_cast<T>(whole_number(text, least, most));
  };
}

}  // namespace ringside::compat
