#include "bench/cli/command.hpp"

#include <algorithm>
#include <array>

#include "bench/cli/install_tree.hpp"
#include "bench/formats/files.hpp"
#include "bench/model/text.hpp"
#include "bench/ops/axes.hpp"

namespace ringside {
namespace {

constexpr std::array<std::string_view, 3> kShells{"bash", "zsh", "fish"};

struct Offer {
  std::vector<std::string> words;
  bool files = false;
  size_t kept = 0;  // of the word at the cursor, this much comes before the part to complete
};

template <class Words>
Offer offer_of(const Words& words) {
  return {{words.begin(), words.end()}};
}

const Option* option_taking_value(const std::vector<Option>& options, std::string_view flag) {
  for (const Option& option : options) {
    const std::vector<std::string_view> names = split(option.names, ',');
    if (flag.starts_with('-') && std::ranges::find(names, flag) != names.end())
      return std::holds_alternative<bool*>(option.target) ? nullptr : &option;
  }
  return nullptr;
}

Offer values_of(const Option& option) {
  const std::string& value = option.value_name;
  if (value.find('|') != std::string::npos) return offer_of(split(value, '|'));
  if (value == "FILE" || value == "DIR" || value == "PATH" || value == "CONFIG") return {.files = true};
  const std::string name = canonical_name(split(option.names, ',').front().substr(2));
  for (const Axis& axis : axes()) {
    if (axis.name != name) continue;
    Offer offer = offer_of(axis.choices);
    offer.files = axis.type == Axis::Type::Text;
    return offer;
  }
  return {};
}

Offer arguments_of(Command& command, const std::string& previous, const std::string& current) {
  const std::vector<Option> options = command.options();
  const size_t equals = current.starts_with("--") ? current.find('=') : std::string::npos;
  const bool joined = equals != std::string::npos;
  if (const Option* option = option_taking_value(options, joined ? current.substr(0, equals) : previous)) {
    Offer offer = values_of(*option);
    offer.kept = std::max(equals + 1, current.rfind(',') + 1);  // each is 0 where there is none
    return offer;
  }
  Offer offer;
  for (const Option& option : options) {
    if (option.names.starts_with('-')) continue;
    offer.files = true;
    if (option.names == "CONFIG") offer.words = bundled_config_names();
  }
  if (offer.files && !current.starts_with('-')) return offer;
  offer = {{"--help"}};
  for (const Option& option : options) {
    if (option.names.starts_with('-')) offer.words.emplace_back(split(option.names, ',').front());
  }
  return offer;
}

Offer offer_for(const Commands& commands, const std::vector<std::string>& before,
                const std::string& current) {
  if (before.empty()) {
    if (current.starts_with('-')) return {{"--help", "--version", "--completion"}};
    Offer offer;
    for (const auto& command : commands) offer.words.push_back(command->name);
    return offer;
  }
  if (before == std::vector<std::string>{"--completion"}) return offer_of(kShells);
  if (std::ranges::find(before, "--") != before.end()) return {.files = true};
  for (const auto& command : commands) {
    if (command->name == before.front()) return arguments_of(*command, before.back(), current);
  }
  return {};
}

}  // namespace

std::string completion_script(const std::string& shell) {
  const std::string known(kShells[index_of_name("shell", shell, kShells)]);
  return read_file(data_folder() / "completion" / ("ringside." + known));
}

std::string completions(const Commands& commands, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string current = words.back();
  words.pop_back();
  std::erase(words, "=");  // bash makes three words of --flag=value
  const Offer offer = offer_for(commands, words, current);
  std::string text = offer.files ? "files\n" : "words\n";
  for (const std::string& word : offer.words) {
    if (word.starts_with(current.substr(offer.kept))) text += current.substr(0, offer.kept) + word + '\n';
  }
  return text;
}

}  // namespace ringside
