# The system's packages, with apt or dnf. Scripts give Debian's names. Sourced by common.sh.

build_packages=(gcc libc6-dev cmake ninja-build pkg-config libopenblas-openmp-dev libjansson-dev
    libcsv-dev libpng-dev libxml2-dev)
mpi_packages=(libopenmpi-dev openmpi-bin)
test_packages=(g++ make git dpkg-dev file libcmocka-dev libmpfr-dev python3 python3-venv
    "${mpi_packages[@]}")
lint_packages=(clang-format clang-tidy libomp-dev)
aarch64_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

rpm_name() {
    case $1 in
    libc6-dev) echo glibc-devel ;;
    pkg-config) echo pkgconfig ;;
    libopenblas-openmp-dev) echo openblas-devel ;;
    libjansson-dev) echo jansson-devel ;;
    libmpfr-dev) echo mpfr-devel ;;
    g++) echo gcc-c++ ;;
    # venv comes with Python. Open MPI is optional, and would stay hidden until a `module load`.
    python3-venv | dpkg-dev | *openmpi*) ;;
    *) echo "${1/%-dev/-devel}" ;;
    esac
}

has() {
    local program
    for program in "$@"; do
        command -v "$program" >/dev/null || return
    done
}

package_manager() {
    if has apt-get dpkg-query; then
        echo apt-get
    elif has dnf rpm; then
        echo dnf
    fi
}

# Prints those of the packages that are not installed, under this system's names.
missing_packages() {
    local package name
    for package in "$@"; do
        case $(package_manager) in
        apt-get)
            [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
                echo "$package"
            ;;
        dnf)
            name=$(rpm_name "$package")
            [[ -z $name ]] || rpm -q --quiet --whatprovides "$name" || echo "$name"
            ;;
        *) echo "$package" ;;
        esac
    done
}

# Does what it can without a complaint, since the caller looks at the result.
try_to_install() {
    local missing sudo=()
    mapfile -t missing < <(missing_packages "$@")
    [[ $(id -u) == 0 ]] || sudo=(sudo)
    [[ ${#missing[@]} != 0 && -n $(package_manager) ]] && has "${sudo[@]}" || return 0
    echo "Installing ${missing[*]}" >&2
    if [[ $(package_manager) == dnf ]]; then
        # Not strict: a name that no repository has must not hold back the others.
        "${sudo[@]}" dnf install -y -q --setopt=strict=0 "${missing[@]}" >&2 || true
    else
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive sh -c \
            'apt-get update -qq; apt-get install -y -qq --no-install-recommends "$@"' \
            sh "${missing[@]}" >&2 || true
    fi
}

# Ends the script if any of the packages is missing.
require_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    [[ -n $(package_manager) ]] ||
        give_up "There is no apt or dnf here. Install what Debian calls: ${missing[*]}"
    give_up "Some packages are missing, and could not be installed. As root, with a network, run:" \
        "    $(package_manager) install ${missing[*]}" \
        "docs/install.md says what to do without root, without a network, or without such a package."
}

install_packages() {
    try_to_install "$@"
    require_packages "$@"
}

# with_packages "PACKAGES" COMMAND...: the packages matter only if the command fails without them.
# So whoever has the tools, from any source, needs neither root nor a network.
with_packages() {
    local packages
    read -ra packages <<<"$1"
    shift
    "$@" 2>/dev/null && return
    try_to_install "${packages[@]}"
    "$@" && return
    require_packages "${packages[@]}"
    exit 2
}
