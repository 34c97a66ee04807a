#pragma once

namespace ringside {

// Whether standard output ends up on a terminal, through the launcher if there is one.
bool user_has_terminal();

}  // namespace ringside
