# A GitHub Actions job that fails a pull request which makes Ringside's collectives slower.
# It runs as it is on a hosted runner. On a GPU runner, change the preset, SWEEP and the threshold.
# A pass rules out a slowdown of twice the threshold.
name: Performance gate
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    env:
      SWEEP: --backend mpi --memory host --op all_reduce,all_gather --size 16KiB:256KiB:x4 --iterations 200
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install -y cmake ninja-build g++ libopenmpi-dev openmpi-bin libcli11-dev libfmt-dev \
            nlohmann-json3-dev libhwloc-dev zlib1g-dev
      - name: Build
        run: |
          for side in old new; do
            (cd "$side" && cmake --preset host -DRINGSIDE_TESTS=OFF -DRINGSIDE_WERROR=OFF && cmake --build --preset host)
          done
      - name: Launch
        run: |
          new/build/host/bin/ringside launch --repeat 15 --out gate \
            --baseline "mpirun -np 2 --oversubscribe old/build/host/bin/ringside run $SWEEP" \
            --candidate "mpirun -np 2 --oversubscribe new/build/host/bin/ringside run $SWEEP"
      - name: Compare
        if: ${{ !cancelled() }}
        run: |
          new/build/host/bin/ringside report gate --html gate/report.html
          new/build/host/bin/ringside compare gate/baseline gate/candidate --threshold 50% \
            --json gate/comparison.json --junit gate/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: performance-gate
          path: gate
