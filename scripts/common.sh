# shellcheck shell=bash
# Shared by the other scripts. Messages go to standard error, which keeps --json output clean.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${APEXBUILD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/apexbuild-tools}

build_packages=(
  ca-certificates ccache cmake g++ ninja-build pkg-config python3 python3-dev python3-venv
  libcli11-dev libcurl4-openssl-dev libelf-dev libgit2-dev libre2-dev libspdlog-dev libssl-dev
  libzip-dev nlohmann-json3-dev
)

say() { printf '%s\n' "$*" >&2; }

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo -E "$@"; fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "There is no apt-get here, so install the equivalents of these yourself: $*"
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive as_root apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

# install_venv NAME REQUIREMENT...: a venv under $tools, made again when the list changes.
install_venv() {
  local folder=$tools/$1
  shift
  [[ $(cat "$folder/requirements" 2>/dev/null) != "$*" ]] || return 0
  say "Installing with pip into $folder: $*"
  /usr/bin/python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet --upgrade "$@" >&2
  printf '%s' "$*" >"$folder/requirements"
}

install_new_torch() { install_venv torch-new pip torch==2.11.0 packaging setuptools; }

# build_program [CMAKE OPTION...]
build_program() {
  install_packages "${build_packages[@]}"
  [[ -x $root/build/apexbuild ]] || say "Building apexbuild, which takes a few minutes the first time."
  if [[ ! -f $root/build/build.ninja || $# -gt 0 ]]; then
    cmake -S "$root" -B "$root/build" -G Ninja -DCMAKE_UNITY_BUILD=ON "$@" >/dev/null
  fi
  ninja -C "$root/build" -j "$(nproc)" >&2
}
