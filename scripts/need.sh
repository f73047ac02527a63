#!/bin/sh
# Installs whichever of the named programs are missing, with apt or Homebrew.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

missing=
for program in "$@"; do
	if [ "$program" = chromium ] && { has google-chrome || [ -n "${CHROME:-}" ]; }; then
		continue
	fi
	has "$program" || missing="$missing $program"
done
[ -n "$missing" ] || exit 0

if has apt-get; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	packages=$(echo "$missing" | sed 's/\bnode\b/nodejs/; s/\bnginx\b/nginx-light/; s/\btaskset\b/util-linux/; s/\bgcc\b/build-essential/')
	$sudo apt-get update -qq
	# shellcheck disable=SC2086 # one word a package
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
elif has brew; then
	# shellcheck disable=SC2046 # one word a package
	brew install $(echo "$missing" | sed 's/redis-server/redis/; s/ npm/ node/')
else
	echo "Install these and run the command again:$missing" >&2
	exit 1
fi
