# A GitHub Actions job that measures each night, and fails while a slowdown stands.
# It needs a machine of your own, which has Ringside and mpirun on its PATH and keeps NIGHTS between jobs.
# To accept a change, start the job by hand and fill in `accept`.
name: Nightly history
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: "Take standing changes as the new normal: all, a first run or a case"
permissions:
  contents: read
concurrency: nightly-history

jobs:
  history:
    runs-on: self-hosted
    env:
      NIGHTS: /var/lib/ringside/nights
      RANKS: "8"
      SWEEP: collectives
      ACCEPT: ${{ inputs.accept }}
    steps:
      - name: Measure
        if: ${{ !inputs.accept }}
        # The folder comes first, so that a job that never starts still leaves a night that died.
        run: |
          night=$NIGHTS/$(date -u +%Y-%m-%d-%H%M%S)
          mkdir -p "$night"
          mpirun -np "$RANKS" ringside run $SWEEP --out "$night"
      - name: Judge
        if: ${{ !cancelled() }}
        run: |
          mkdir -p history
          ringside history "$NIGHTS" ${ACCEPT:+--accept "$ACCEPT"} --html history/report.html \
            --json history/history.json --junit history/junit.xml --prometheus history/ringside.prom \
            --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nightly-history
          path: history
