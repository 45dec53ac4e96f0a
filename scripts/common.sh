# Sourced by the other scripts. Everything that they make lands under build/.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(gcc libc6-dev cmake ninja-build pkg-config libopenblas-openmp-dev libjansson-dev
    libcsv-dev libpng-dev libxml2-dev libopenmpi-dev openmpi-bin)
test_packages=(g++ make git dpkg-dev file libcmocka-dev libmpfr-dev python3 python3-venv)
lint_packages=(clang-format clang-tidy libomp-dev)
aarch64_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# Installs those of the named Debian packages that are missing.
install_packages() {
    local missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# requirements EXTRA: what the Python package and that extra of pyproject.toml need, one a line.
requirements() {
    python3 -c 'import sys, tomllib
project = tomllib.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], *project["optional-dependencies"][sys.argv[1]], sep="\n")' "$1" \
        <"$root/pyproject.toml"
}

# Puts the Python tools that pyproject.toml names on PATH, in an environment of their own.
use_python_tools() {
    local venv=$root/build/venv
    if ! cmp -s "$root/pyproject.toml" "$venv/pyproject.toml"; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install -q -r <(requirements dev)
        cp "$root/pyproject.toml" "$venv"
    fi
    export PATH=$venv/bin:$PATH
}

# Runs pytest on the command and the package in build/. As in run_ctest, no thread may spin.
run_pytest() {
    OMP_WAIT_POLICY=passive ASCQ=$root/build/bin/ascq ASCQ_BUILD=$root/build \
        PYTHONPATH=$root/build/python${PYTHONPATH:+:$PYTHONPATH} pytest -q "$@"
}

# configure FOLDER [CMAKE OPTIONS...]
configure() {
    cmake -S "$root" -B "$@" -G Ninja --log-level=WARNING >/dev/null
}

# An option of configure. Sanitized kernels compile slowly, so those that cannot run here stay bare.
bare_unused_kernels() {
    grep -qw avx512f /proc/cpuinfo && echo -DASCQ_AVX512_FLAGS= ||
        echo "-DASCQ_AVX512_FLAGS=-O0;-fno-sanitize=all"
}

# build FOLDER [TARGETS...]: silent unless it fails.
build() {
    local log
    log=$(ninja -C "$@" 2>&1) || { grep -v '^\[' <<<"$log" >&2; exit 2; }
}

# run_ctest FOLDER [CTEST OPTIONS...]. Tests start more threads than there are cores, so none may spin.
run_ctest() {
    OMP_WAIT_POLICY=passive ctest -j "$(nproc)" --output-on-failure --no-tests=error --test-dir "$@"
}
