#include "bench/backends/mpi/staging_choice.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "bench/model/enums.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

constexpr const char* kWishVariable = "RINGSIDE_MPI_STAGING";
constexpr auto kWishes = name_list("auto", "always", "never");
enum class Wish : uint8_t { Auto, Always, Never };

// UCX knows GPU memory through cuda_copy. cuda_ipc and gdr_copy only move it.
constexpr auto kNamesOfCudaCopy = name_list("cuda_copy", "\\cuda_copy", "cuda", "all");

// UCX and Open MPI both take "a,b" for only those, and "^a,b" for all but those.
bool admits(std::string_view list, std::span<const std::string_view> names) {
  const bool negated = list.starts_with('^');
  const std::vector<std::string_view> items = split(list.substr(negated ? 1 : 0), ',');
  return (std::ranges::find_first_of(items, names) != items.end()) != negated;
}

bool may_use_ucx(const MpiFacts& facts) {
  return facts.ucx_loaded && (!facts.pml || facts.pml->empty() || admits(*facts.pml, name_list("ucx")));
}

}  // namespace

MpiFacts own_mpi_facts() {
  // Open MPI and MPICH both have this function, but declare it in different headers or not at all.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  void* ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (ucx != nullptr) dlclose(ucx);
  return {.wish = find_variable(kWishVariable),
          .claims_cuda = query != nullptr && query() != 0,
          .ucx_loaded = ucx != nullptr,
          .pml = find_variable("OMPI_MCA_pml"),
          .ucx_tls = find_variable("UCX_TLS")};
}

TransferChoice choose_transfer(const MpiFacts& facts) {
  const Wish wish = facts.wish && !facts.wish->empty()
                        ? static_cast<Wish>(index_of_name(kWishVariable, *facts.wish, kWishes))
                        : Wish::Auto;
  if (wish == Wish::Always) return TransferChoice::StagedAsAsked;
  if (wish == Wish::Never) return TransferChoice::DirectAsAsked;
  if (!facts.claims_cuda) return TransferChoice::StagedAsUnaware;
  if (may_use_ucx(facts) && facts.ucx_tls && !admits(*facts.ucx_tls, kNamesOfCudaCopy))
    return TransferChoice::StagedForUcx;
  return TransferChoice::DirectAsAware;
}

bool is_staged(TransferChoice choice) { return choice >= TransferChoice::StagedForUcx; }

Fields transfer_fields(TransferChoice choice) {
  constexpr auto kReasons =
      name_list("MPI is CUDA-aware", "RINGSIDE_MPI_STAGING=never", "UCX_TLS leaves out cuda_copy",
                "MPI is not CUDA-aware", "RINGSIDE_MPI_STAGING=always");
  return {{"transfer", std::string(is_staged(choice) ? "staged" : "direct")},
          {"transfer_reason", std::string(kReasons[static_cast<size_t>(choice)])}};
}

}  // namespace ringside
