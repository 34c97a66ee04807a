add_library(ringside_analysis STATIC
  case_history.cpp
  cliffs.cpp
  cluster/blame.cpp
  cluster/diagnose.cpp
  cluster/diagnose_run.cpp
  cluster/grade_pairs.cpp
  cluster/paths.cpp
  cluster/rounds.cpp
  cluster/topology_checks.cpp
  compare.cpp
  explain.cpp
  judge.cpp
  matching.cpp
  merge_tables.cpp
  pool.cpp
  rank_test.cpp
  statistics.cpp)
target_link_libraries(ringside_analysis PUBLIC ringside_model)
