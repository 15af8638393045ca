# Tries plumbline in a minimal Debian of each release. Needs root, and takes too long for CI.
#
#   make fresh       runs `ci/bootstrap TARGET` there, for each of FRESH_TARGETS
#   make fresh-deb   installs the Debian package in a fresh root of this release, and runs `check`

RELEASES ?= 12 13
FRESH_TARGETS ?= check test

.PHONY: fresh fresh-deb

fresh: dist
	@set -e; for release in $(RELEASES); do \
		ci/fresh-root $$release $(TARBALL) 'tar -xf *.tar.gz && cd plumbline-*/ && \
			for target in $(FRESH_TARGETS); do \
				ci/bootstrap $$target $(if $(ARCH),ARCH="$(ARCH)") || exit; done'; \
	done

fresh-deb: deb
	@ci/fresh-root $$(cut -d. -f1 /etc/debian_version) $(BUILD)/plumbline_$(VERSION)_*.deb \
		'apt-get -qq update && apt-get -qq install --no-install-recommends ./*.deb >/dev/null && \
			plumbline check --arch host --cc gcc --flags=-O2 starter recursion signals && \
			plumbline verify -- /bin/true'
