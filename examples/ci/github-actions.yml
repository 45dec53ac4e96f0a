# Copy this to .github/workflows/kernels.yml, and check-kernels.sh to ci/. The runner has an NPU and
# the ascq package.
name: kernels
on: [push, pull_request]

jobs:
  check:
    runs-on: [self-hosted, npu]
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S . -B build && cmake --build build
      - run: ci/check-kernels.sh tests/cases.csv build/harness --data edges --shard ${{ matrix.shard }}/4
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit-${{ matrix.shard }}
          path: junit.xml
