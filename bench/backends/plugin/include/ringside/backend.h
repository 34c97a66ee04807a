/* What a shared library implements so that Ringside can sweep, validate and time its collective or expert
 * kernels. C99 or C++; it needs no MPI or CUDA header. docs/plugins.md is the guide.
 *
 * A plugin keeps working with every later release. Structures grow only at their ends, constants keep their
 * values, and a case that depends on a newer field is never given to an older plugin. New constants may
 * appear in any field, so skip a case that has one that you do not know. Look at `op` first. Leave zero
 * whatever you do not set in ringside_backend and ringside_setup.
 *
 * Ringside calls a plugin from one thread, in the same order on every rank, with the rank's GPU current. */
#ifndef RINGSIDE_BACKEND_H
#define RINGSIDE_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever a structure grows or a flag is added. Ringside refuses a plugin that was built for a later
 * one than its own. Only structures with a `struct_size` grow. */
#define RINGSIDE_INTERFACE_VERSION 1

typedef int32_t ringside_status;
enum {
  RINGSIDE_OK = 0,
  RINGSIDE_SKIP = 1, /* from `open` or `prepare`: the plugin does not do this, and nothing is wrong */
  RINGSIDE_ERROR = 2
};

/* With any status but RINGSIDE_OK, write why. The text is UTF-8. */
typedef struct ringside_reason {
  char text[1024];
} ringside_reason;

/* With W ranks, in elements. A part is `count` long, and parts lie in the order of ranks. */
enum {
  RINGSIDE_ALL_REDUCE = 0,     /* count in, count out */
  RINGSIDE_ALL_GATHER = 1,     /* one part in, W out */
  RINGSIDE_REDUCE_SCATTER = 2, /* W parts in, one out */
  RINGSIDE_BROADCAST = 3,      /* count in on the root, count out on every rank */
  RINGSIDE_REDUCE = 4,         /* count in, count out on the root */
  RINGSIDE_ALL_TO_ALL = 5,     /* W parts in, W out */
  RINGSIDE_ALL_TO_ALL_V = 6,   /* as ringside_collective's four arrays say */
  RINGSIDE_GATHER = 7,         /* one part in, W out on the root */
  RINGSIDE_SCATTER = 8,        /* W parts in on the root, one out on every rank */
  RINGSIDE_SEND_RECV = 9,      /* count to rank + 1 and from rank - 1, in a ring */
  RINGSIDE_BARRIER = 10,       /* no data */
  RINGSIDE_EXPERT_PARALLEL = 11
};

enum {
  RINGSIDE_F32 = 0,
  RINGSIDE_F64 = 1,
  RINGSIDE_F16 = 2,
  RINGSIDE_BF16 = 3,
  RINGSIDE_FP8_E4M3 = 4, /* CUDA's and OCP's: up to 448, with no infinity */
  RINGSIDE_FP8_E5M2 = 5,
  RINGSIDE_I8 = 6,
  RINGSIDE_U8 = 7,
  RINGSIDE_I32 = 8,
  RINGSIDE_U32 = 9,
  RINGSIDE_I64 = 10,
  RINGSIDE_U64 = 11
};

enum { RINGSIDE_SUM = 0, RINGSIDE_PROD = 1, RINGSIDE_MIN = 2, RINGSIDE_MAX = 3, RINGSIDE_AVG = 4 };
enum { RINGSIDE_DEVICE_MEMORY = 0, RINGSIDE_HOST_MEMORY = 1 };
enum { RINGSIDE_EXPERT_MAJOR = 0, RINGSIDE_RANK_MAJOR = 1, RINGSIDE_FLAT = 2 };

/* With a the largest magnitude in a block of 128 channels, and at least 1e-4: the scale is a / 448 and the
 * values x * (448 / a); or it is the least power of two that is not below a / 448, and they are x / scale. */
enum { RINGSIDE_SCALES_EXACT = 0, RINGSIDE_SCALES_POWER_OF_TWO = 1 };

/* A rank may add up its rows of a token and round that to BF16; or else only the whole sum is rounded. */
enum { RINGSIDE_RANK_LOCAL_REDUCE = 0, RINGSIDE_DIRECT_SEND = 1 };

/* The ranks that work together: all of them in `open`, and the case's group in `prepare`. */
typedef struct ringside_team ringside_team;
struct ringside_team {
  size_t struct_size;
  int32_t rank; /* this rank's place in the team; every other rank below is such a place too */
  int32_t size;
  const int32_t* world_ranks; /* [size] */
  const int32_t* hosts;       /* [size]: equal for ranks on one host */
  const int32_t* gpus;        /* [size]: equal for ranks on one GPU; -1 with no GPU */

  /* Collective over the team, on host memory. `bytes` is equal on all ranks and under 2 GiB. `all` takes
   * size * bytes, and `own` lies outside it or is this rank's part of it. Where another rank has already
   * returned from the plugin with a skip or an error, these give RINGSIDE_ERROR instead of waiting for it.
   * Return that, with no reason: the other rank's is reported. */
  ringside_status (*all_gather)(const ringside_team* team, const void* own, void* all, size_t bytes);
  ringside_status (*barrier)(const ringside_team* team);

  /* MPI_Comm_f2c((MPI_Fint)mpi_comm) is a communicator of the team for the plugin alone, whose errors are
   * returned. Do not free it. Only a plugin that uses it has to be built with Ringside's MPI library. */
  int64_t mpi_comm;
  const char* mpi_library; /* its name and version */

  void* internal; /* Ringside's own */
};

typedef struct ringside_collective {
  size_t struct_size;
  int32_t dtype;
  int32_t element_bytes;
  int32_t reduce_op; /* ignore it, and `root`, where the op has none */
  int32_t root;      /* a place in the team */
  int32_t in_place;
  size_t count;        /* as NCCL's and MPI's calls take it; it may be 0. Ignore it for all_to_all_v */
  size_t input_count;  /* the elements that this rank reads */
  size_t output_count; /* and those that it writes; nothing past them may change */

  /* [team size], in elements, for RINGSIDE_ALL_TO_ALL_V as in MPI_Alltoallv. Null otherwise. */
  const size_t* send_counts;
  const size_t* send_offsets;
  const size_t* receive_counts;
  const size_t* receive_offsets;
} ringside_collective;

/* Expert e lives on rank e / local_experts, where its local id is e % local_experts. */
typedef struct ringside_experts {
  size_t struct_size;
  int32_t tokens;   /* this rank's; it may be 0 */
  int32_t capacity; /* the most on any rank */
  int32_t hidden;   /* a multiple of 8 */
  int32_t experts;
  int32_t local_experts;
  int32_t top_k;
  int32_t layout;
  int32_t dispatch_dtype; /* RINGSIDE_BF16 or RINGSIDE_FP8_E4M3 */
  int32_t scales;         /* for FP8 */
  int32_t combine;        /* for RINGSIDE_EXPERT_MAJOR */
} ringside_experts;

/* It and all that it points to stay valid until `release` returns. */
typedef struct ringside_case {
  size_t struct_size;
  const ringside_team* team;
  int32_t op;
  int32_t memory;
  const ringside_collective* collective; /* null for RINGSIDE_EXPERT_PARALLEL */
  const ringside_experts* experts;       /* null for the others */
  /* One block of this size holds every call's buffers. It is a multiple of 256, and equal on all ranks. */
  size_t buffer_bytes;

  /* For device memory; otherwise null or 0. */
  uint64_t timeout_ns;    /* how long a kernel should wait for a peer */
  void* stream;           /* the cudaStream_t on which every call's work starts and ends */
  uint32_t* missing_rank; /* a kernel that gives up on rank r stores r + 1 here, and the run ends */
  int32_t blocks;         /* thread blocks to use: the axis `blocks`, or else the rank's share of the SMs */
  int32_t graph;          /* calls will be captured in a CUDA graph and replayed */
} ringside_case;

typedef struct ringside_field {
  const char* name;  /* lower-case letters, digits and _ */
  const char* value; /* a whole number in decimal is reported as a number */
} ringside_field;

enum {
  /* A call only puts work on the stream, and never waits for the GPU or for another rank. Ringside then
   * queues calls before it lets the GPU start, which keeps the launch out of the time. */
  RINGSIDE_ONLY_ENQUEUES = 1,
  /* The same, and its work can be replayed from a CUDA graph: no argument changes from call to call. */
  RINGSIDE_CAPTURABLE = 2
};

/* What `prepare` fills in. It starts as zeros, and any field may stay so. */
typedef struct ringside_setup {
  size_t struct_size; /* set by Ringside */
  void* state;        /* given to the case's calls and to `release` */
  void* buffers;      /* the plugin's own block of buffer_bytes, aligned to 256; null: Ringside allocates */
  uint64_t flags;     /* they count only for device memory; any other bit is an error */
  /* What the plugin chose, for the report, ended by a null name. It is read after the timed calls, and the
   * report has rank 0's. */
  const ringside_field* resolved;
} ringside_setup;

/* One call of a collective. Calls take turns over several sets of buffers, which lie at the same offsets in
 * every rank's block, aligned to 256.
 *
 * In place, input == output, but for two pairs of ops, where one pointer depends on the rank and is aligned
 * only to an element:
 *   all_gather and gather:      input == output + rank * count
 *   reduce_scatter and scatter: output == input + rank * count
 *
 * As soon as a call has ended on one rank, Ringside may overwrite that rank's buffers. A call must therefore
 * not end while a peer still reads them, nor touch a peer's before the peer has begun the same call. */
typedef struct ringside_buffers {
  size_t struct_size;
  const void* input;
  void* output;
  void* scratch; /* room for a copy of the input of an all_to_all, all_to_all_v or send_recv in place */
} ringside_buffers;

/* One exchange's tensors: dense, row-major, aligned to 256, and at the same offsets in every rank's block.
 * W is the team's size, T capacity, H hidden, K top_k, L local_experts, and B = ceil(H / 128).
 *
 * A segment is the rows that one source rank sends to one expert (expert-major) or to this rank (the others).
 * Its rows are adjacent, in any order, and the order may change from call to call.
 *
 * - Expert-major has room for R = L * W * T rows, and holds one for each token and expert. Local expert l's
 *   segments are packed from row l * W * T, in any order.
 * - Rank-major has R = W * T, and a row for each token and rank. Source s's segment starts at row s * T.
 * - Flat has the same R and rows, with the segments packed from row 0 in the order of ranks.
 *
 * Rows outside the segments may hold anything, as may the offset of an empty segment. A tensor that a case
 * does not have is null.
 *
 * Dispatch and combine are each a call in the sense of ringside_buffers. When dispatch ends on a rank, all of
 * that rank's rows must have arrived, and a peer's `results` are ready only once that peer has begun combine.
 */
typedef struct ringside_tensors {
  size_t struct_size;

  /* Dispatch reads these, and so may combine. Only the first `tokens` rows are set. */
  const uint16_t* tokens; /* BF16 [T][H] */
  const int64_t* ids;     /* [T][K]: distinct experts, or -1 for a slot that sends nothing */
  const float* weights;   /* [T][K] */

  /* Dispatch writes these. Combine may read them, and must leave them as they are. */
  void* rows;             /* dispatch_dtype [R][H] */
  float* scales;          /* FP8: [L][B][W * T] if expert-major, else [R][B] */
  int32_t* sources;       /* [R]: the row's token, as an index on its source rank */
  int32_t* expert_counts; /* [L]: the tokens that chose each local expert */
  int32_t* segments;      /* expert-major: [L][W][2], a count and then an offset among the expert's rows */
  int32_t* rank_counts;   /* the others: [W], the rows from each source */
  void* row_ids;          /* the others: [R][K] local ids, -1 if not here; int32, but int64 if flat */
  float* row_weights;     /* the others: [R][K], 0 where the id is -1 */

  /* Combine adds up each token's rows of `results` in FP32, into `combined` on its source rank. Expert-major
   * rows are first multiplied by their weights; the others have been. A token with no rows gives zeros. */
  const uint16_t* results; /* BF16 [R][H], row for row as dispatch left `rows` */
  uint16_t* combined;      /* BF16 [T][H] */
} ringside_tensors;

/* Only the first two fields and `prepare` are required. A case whose function is null is skipped. */
typedef struct ringside_backend {
  uint32_t interface_version; /* RINGSIDE_INTERFACE_VERSION */
  uint32_t struct_size;       /* sizeof(ringside_backend) */
  const char* version;        /* the plugin's own, for the report */

  /* Once, before the first case and after the last. `close` follows if `open` gave RINGSIDE_OK on every rank,
   * and `world` may be used in any function until then. */
  ringside_status (*open)(const ringside_team* world, ringside_reason* reason);
  void (*close)(void);

  /* One case is prepared at a time. `release` follows once all ranks' work has ended, on each rank where
   * `prepare` gave RINGSIDE_OK or set a state. A run that ends in a timeout calls neither `release` nor
   * `close`. */
  ringside_status (*prepare)(const ringside_case* c, ringside_setup* setup, ringside_reason* reason);
  void (*release)(void* state);

  /* What is timed. With host memory, the work is done on return. Dispatch and combine strictly alternate. */
  ringside_status (*collective)(void* state, const ringside_buffers* buffers, ringside_reason* reason);
  ringside_status (*dispatch)(void* state, const ringside_tensors* tensors, ringside_reason* reason);
  ringside_status (*combine)(void* state, const ringside_tensors* tensors, ringside_reason* reason);
} ringside_backend;

/* The one symbol that a plugin defines. What it points to must outlive the run. */
__attribute__((visibility("default"))) const ringside_backend* ringside_backend_entry(void);

#ifdef __cplusplus
}
#endif

#endif
