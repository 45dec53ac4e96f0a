# Builds the wheel for glibc 2.28 and later, and tries it in a bare Debian root.
name: wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        # The image leaves out documentation, and some packages count their licence as that.
        run: |
          docker run --rm -i -v "$PWD:/source:ro" -v "$PWD/dist:/dist" \
            quay.io/pypa/manylinux_2_28_${{ matrix.arch }} bash -e <<'END'
          sed -i /nodocs/d /etc/dnf/dnf.conf
          dnf install -y epel-release </dev/null
          dnf upgrade -y xz-libs </dev/null
          dnf reinstall -y xz-libs </dev/null
          cp -r /source /copy
          PATH=/opt/python/cp312-cp312/bin:$PATH /copy/scripts/wheel /dist </dev/null
          END
      - name: Test
        run: sudo scripts/test-wheel dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.arch }}
          path: dist/*.whl
