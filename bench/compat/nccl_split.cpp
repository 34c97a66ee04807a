#include "bench/compat/nccl_split.hpp"

#include <fmt/core.h>

#include <bit>
#include <climits>

#include "bench/model/errors.hpp"
#include "bench/system/host.hpp"

namespace ringside::compat {

Split::Split(int processes, int ranks_each) : ranks_each_(ranks_each) {
  const bool masked = !variable("NCCL_TESTS_SPLIT_MASK").empty();
  const char* name = masked ? "NCCL_TESTS_SPLIT_MASK" : "NCCL_TESTS_SPLIT";
  const std::string text(trim(variable(name)));
  if (text.empty()) return;
  const char* mask_rule = canonical_name(text).starts_with("0x") ? "&" : "&0x";  // a mask is always in hex
  naming(fmt::format("{}={}", name, text), [&] {
    read(masked ? mask_rule + text : text);
    find_grouping(processes);
  });
}

void Split::read(const std::string& text) {
  constexpr auto kWords = name_list("and", "or", "mod", "div", "&", "|", "%", "/");
  const std::string rule = canonical_name(text);
  for (size_t i = 0; i < kWords.size(); ++i) {
    if (!rule.starts_with(kWords[i])) continue;
    operator_ = "&|%/"[i % 4];
    const std::string number(trim(rule.substr(kWords[i].size())));
    const bool binary = number.starts_with("0b");
    const char* digits = number.c_str() + (binary ? 2 : 0);
    char* rest = nullptr;
    const uint64_t value = std::strtoull(digits, &rest, binary ? 2 : 0);
    if (rest == digits || *rest != '\0' || value > UINT_MAX) break;
    operand_ = static_cast<int>(value & INT_MAX);
    if (operand_ == 0 && (operator_ == '%' || operator_ == '/')) throw InputError("that divides by 0");
    return;
  }
  throw InputError("expected AND, OR, MOD or DIV and a number, such as 'MOD 8'");
}

// A mask tells ranks apart by some of their bits. The lowest ones make a stride, and the highest a block.
void Split::find_grouping(int processes) {
  using Kind = Grouping::Kind;
  if (operator_ == '%') {
    grouping_ = {Kind::Stride, std::min(operand_, processes)};
  } else if (operator_ == '/') {
    grouping_ = {Kind::Block, std::min(operand_, processes)};
  } else {
    const unsigned all = std::bit_ceil(static_cast<unsigned>(processes)) - 1;
    const unsigned telling = all & static_cast<unsigned>(operator_ == '&' ? operand_ : ~operand_);
    const bool lowest = std::has_single_bit(telling + 1);
    const unsigned width = (lowest ? telling : all ^ telling) + 1;
    if (!std::has_single_bit(width))
      throw InputError("only a mask of a rank's lowest bits, or of its highest, is supported");
    grouping_ = {lowest ? Kind::Stride : Kind::Block, static_cast<int>(width)};
  }
  if (ranks_in_first_group(processes) == processes) grouping_ = {};
  if (grouping_.kind == Kind::Block) grouping_.width *= ranks_each_;
  if (grouping_.kind == Kind::Stride) grouping_.run = ranks_each_;
}

int Split::colour(int rank) const {
  const int process = rank / ranks_each_;
  if (operator_ == '&') return process & operand_;
  if (operator_ == '|') return process | operand_;
  return operator_ == '%' ? process % operand_ : process / operand_;
}

int Split::ranks_in_first_group(int ranks) const {
  if (grouping_.kind == Grouping::Kind::Stride)
    return (ranks / grouping_.run + grouping_.width - 1) / grouping_.width * grouping_.run;
  return grouping_.kind == Grouping::Kind::Block ? std::min(ranks, grouping_.width) : ranks;
}

}  // namespace ringside::compat
