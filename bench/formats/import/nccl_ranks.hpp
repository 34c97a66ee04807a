// How many ranks ran an nccl-tests table. People shorten the list of Rank lines, so the rows have a say too.
#pragma once

#include "bench/formats/import/nccl_table.hpp"

namespace ringside {

// The least that the list allows; 0 where there is none.
int listed_ranks(const NcclTable& table);

// Throws InputError where the table leaves the number open and --ranks is not given, or contradicts it.
int ranks_of(const NcclTable& table, Op op, Importer& importer);

}  // namespace ringside
