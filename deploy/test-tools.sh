#!/bin/sh
# Installs the programs that e2e/deploy needs into DIR/bin, without root. It needs micromamba, and apt
# with current package lists. nginx and redis-server come from the system.
set -eu

prefix=${1:?usage: deploy/test-tools.sh DIR}

micromamba create -y -q -p "$prefix" -c conda-forge --override-channels \
	docker-compose=5.5.1 etcd=3.4.16 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 kubernetes-server=1.34.3

# conda-forge's prometheus has no promtool, and installing Debian's would start a server.
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
(cd "$unpacked" && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .)
cp "$unpacked/usr/bin/promtool" "$prefix/bin/"
