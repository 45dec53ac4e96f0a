# Sourced by the other scripts. Everything that they make lands under build/.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/scripts/packages.sh"

# give_up LINES...
give_up() {
    printf '%s\n' "$@" >&2
    exit 2
}

# requirements EXTRA: what the Python package and that extra of pyproject.toml need, one a line.
requirements() {
    python3 -c 'import sys, tomli
project = tomli.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], *project["optional-dependencies"][sys.argv[1]], sep="\n")' "$1" \
        <"$root/pyproject.toml"
}

# install_extra EXTRA [MORE...]: into the environment that is first on PATH. Python 3.9 has no tomllib.
install_extra() (
    unset PYTHONPATH # Else pip takes what is there for installed.
    python3 -m pip install -q tomli && python3 -m pip install -q -r <(requirements "$1") "${@:2}"
)

# use_python_tools [EXTRA]: puts the tools of that extra on PATH, in an environment of their own.
use_python_tools() {
    local extra=${1:-dev} venv=$root/build/venv
    if ! cmp -s "$root/pyproject.toml" "$venv/$extra.toml"; then
        if ! (python3 -m venv "$venv" && PATH=$venv/bin:$PATH install_extra "$extra"); then
            echo "pip could not install the extra \"$extra\" of pyproject.toml. docs/install.md" \
                "says what to do without a network." >&2
            return 2
        fi
        cp "$root/pyproject.toml" "$venv/$extra.toml"
    fi
    export PATH=$venv/bin:$PATH
}

# use_oldest_python FOLDER [CONDA PACKAGES...]: puts on PATH the oldest Python and NumPy that
# pyproject.toml allows, with the tests' tools.
use_oldest_python() {
    local env=$1 stamp
    shift
    stamp=$(echo "$@" | cat - "$root/pyproject.toml")
    export PATH=$env/bin:$PATH
    unset PYTHONPATH
    [[ -f $env/stamp && $(<"$env/stamp") == "$stamp" ]] && return
    has micromamba || give_up "This script needs micromamba, to install from conda-forge."
    rm -rf "$env"
    micromamba create -q -y -p "$env" --override-channels -c conda-forge python=3.9 pip "$@"
    PIP_ROOT_USER_ACTION=ignore install_extra dev 'numpy==1.24.*'
    echo "$stamp" >"$env/stamp"
}

# run_pytest FOLDER [PYTEST OPTIONS...]: on that build. As in run_ctest, no thread may spin.
run_pytest() {
    OMP_WAIT_POLICY=passive ASCQ=$1/bin/ascq ASCQ_BUILD=$1 \
        PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH} python3 -m pytest -q "${@:2}"
}

is_configured() {
    [[ -f $1/cmake_install.cmake ]]
}

# configure FOLDER [CMAKE OPTIONS...]. A first attempt that fails leaves none of its choices behind.
configure() {
    local generator="Unix Makefiles"
    ! has ninja || generator=Ninja
    CMAKE_GENERATOR=$generator cmake -S "$root" -B "$@" --log-level=WARNING >/dev/null && return
    is_configured "$1" || rm -f "$1/CMakeCache.txt"
    return 2
}

# An option of configure. Sanitized kernels compile slowly, so those that cannot run here stay bare.
bare_unused_kernels() {
    grep -qw avx512f /proc/cpuinfo && echo -DASCQ_AVX512_FLAGS= ||
        echo "-DASCQ_AVX512_FLAGS=-O0;-fno-sanitize=all"
}

# build FOLDER [TARGETS...]: silent unless it fails.
build() {
    local log jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
    log=$(cmake --build "$1" --parallel "$jobs" ${2:+--target "${@:2}"} 2>&1) ||
        give_up "$(grep -v '^\[' <<<"$log")"
}

# run_ctest FOLDER [CTEST OPTIONS...]. Tests start more threads than there are cores, so none may spin.
run_ctest() {
    OMP_WAIT_POLICY=passive ctest -j "$(nproc)" --output-on-failure --no-tests=error --test-dir "$@"
}
