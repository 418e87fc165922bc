# shellcheck shell=bash
# Sourced by interop/run, interop/clients/run, .ci/run and .ci/release.

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools

die() {
	echo "$0: $1" >&2
	exit 1
}

# require CHECK NAME PACKAGE...: unless the command CHECK succeeds, put conda-forge's packages in .tools/NAME and on PATH.
require() {
	"$1" && return
	PATH=$tools/$2/bin:$PATH
	hash -r
	"$1" && return
	command -v micromamba >/dev/null || die "$2 is missing or too old. Put a recent one on PATH, or install micromamba to have ${*:3} fetched."
	echo "Installing ${*:3} from conda-forge into $tools/$2" >&2
	micromamba create --yes --quiet --prefix "$tools/$2" --override-channels --channel conda-forge "${@:3}"
	hash -r
	"$1" || die "$3 was installed, but does not run."
}

find_chromium() {
	local name
	for name in "${CHROMIUM:-}" chromium chromium-browser google-chrome '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do
		CHROMIUM=$(command -v "$name") && export CHROMIUM && return
	done
}

install_from_debian() {
	local as_root=(env)
	((EUID == 0)) || as_root=(sudo -n env)
	command -v apt-get >/dev/null && "${as_root[@]}" apt-get update -qq &&
		"${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$1"
}

require_chromium() {
	find_chromium || { install_from_debian chromium && find_chromium; } ||
		die 'Chromium is missing. Install it, or set CHROMIUM to the path of Chromium or Chrome.'
}

has_goreleaser() { command -v goreleaser >/dev/null; }

require_goreleaser() { require has_goreleaser goreleaser 'goreleaser>=2.11'; }
