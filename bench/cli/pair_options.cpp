#include "bench/cli/pair_options.hpp"

#include <algorithm>

namespace ringside {

std::vector<Option> PairFlags::options(std::vector<Option> own, bool fits_size) {
  const auto add = [&](const std::string& name, const char* value, const std::string& help,
                       std::optional<std::string>* target) {
    own.push_back({"--" + name, value, help, target, false, "How pairs are measured"});
  };
  const auto axis = [&](const std::string& name, const char* help, const char* in_links,
                        const char* when_fitted) {
    add(name, "VALUE", fmt::format("{} [{}]", help, fits_size ? when_fitted : in_links), &axes_[name]);
  };
  add("between", "hosts|ranks",
      "pair hosts rail by rail, or all ranks [hosts where there are several, but ranks for peer]", &between_);
  add("rounds", "N", "measure only this many of the rounds, evenly spaced [all]", &rounds_);
  add("backend", "VALUE", "mpi, nccl or peer [nccl for device memory, mpi for host memory]",
      &axes_["backend"]);
  add("memory", "VALUE", "host or device [device where there is a GPU]", &axes_["memory"]);
  axis("timer", "cupti, events or host", "cupti", "events");
  axis("size", "the bytes of a message that measures bandwidth", "32MiB", "what fills the link");
  axis("warmup", "untimed calls before the samples", "2", "1");
  axis("iterations", "samples of each figure", "5", "5, or 3 with --quick");
  axis("batch", "messages sent back to back in a sample of bandwidth", "8", "4");
  return own;
}

LinksOptions PairFlags::chosen() const {
  LinksOptions links;
  for (const auto& [axis, value] : axes_) {
    if (!value) continue;
    if (value->find_first_of(",:") != std::string::npos)
      throw InputError("--{}: pairs take one value, not '{}'", axis, *value);
    links.axes[axis] = *value;
  }
  if (between_)
    links.between_hosts = index_of_name("value of --between", *between_, name_list("ranks", "hosts")) == 1;
  const int64_t rounds = rounds_ ? parse_option("--rounds", *rounds_, parse_quantity) : INT_MAX;
  if (rounds < 1) throw InputError("--rounds: expected 1 or more");
  links.most_rounds = static_cast<int>(std::min<int64_t>(rounds, INT_MAX));
  return links;
}

}  // namespace ringside
