// Shell completion. The scripts in completion/ only ask the program, which answers from its commands' options
// and the axes, so they never go out of date.
#pragma once

#include "bench/cli/commands.hpp"

namespace ringside {

// Throws InputError for a shell that has none.
std::string completion_script(const std::string& shell);

// `words` are the arguments up to the cursor; the last, which may be empty, is the one to complete. The first
// line of the answer is "files" where a path would do too, or else "words". Each further line is a candidate.
std::string completions(const Commands& commands, std::vector<std::string> words);

}  // namespace ringside
