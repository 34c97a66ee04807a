// The files that come with the program. They are found from its own path, so an installed tree can be moved;
// a build folder has the same layout.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ringside {

std::filesystem::path data_folder();
std::filesystem::path manual_folder();

// In alphabetical order.
std::vector<std::string> bundled_config_names();

// `given`, unless there is no such file and it is a bundled config's name. Throws InputError where it is a
// bare name and neither.
std::string find_config(const std::string& given);

}  // namespace ringside
