// What the program tells someone who is new to it.
#pragma once

#include "bench/cli/command.hpp"

namespace ringside {

// The commands, by the job that they do.
std::string usage(const Commands& commands);

// What comes before a command's options: its summary, examples and page of the manual.
std::string introduction(const Command& command);

// Throws InputError, with what to write instead, where the argument is one of nccl-tests' flags for sizes.
void refuse_nccl_tests_flag(std::string_view argument);

}  // namespace ringside
