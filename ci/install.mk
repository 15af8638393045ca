# `make install`, `uninstall`, `deb` and `dist`. The program finds its parts from its own path
# (harness/support/installation.c), so the layout under PREFIX is fixed.

PREFIX ?= /usr/local

VERSION := $(shell sed -n 's/^.define PL_VERSION "\(.*\)"/\1/p' engine/plumbline_base.h)
TARBALL := $(BUILD)/plumbline-$(VERSION).tar.gz

# The shell expands this, so that a path may hold spaces and quotes.
install uninstall: export PLUMBLINE_PREFIX = $(PREFIX)
install uninstall: export PLUMBLINE_TARGET = $(DESTDIR)$(PREFIX)
target := "$$PLUMBLINE_TARGET"

OWN_FOLDERS := lib/plumbline share/plumbline share/doc/plumbline
PKG_CONFIG_FILES := lib/pkgconfig/plumbline.pc lib/pkgconfig/plumbline-static.pc
INSTALLED_FILES = bin/plumbline include/plumbline.h include/plumbline_base.h lib/libplumbline.a \
	lib/libplumbline.so lib/$(SONAME) lib/libplumbline.so.$(VERSION) $(PKG_CONFIG_FILES) \
	share/man/man1/plumbline.1 share/bash-completion/completions/plumbline

.PHONY: install uninstall deb dist

$(BUILD)/install/plumbline.1: ci/install.d/manual ci/install.d/plumbline.1.in $(BUILD)/plumbline
	@mkdir -p $(@D)
	@echo "  MAN $@"
	@$^ >$@

install: all $(addprefix $(BUILD)/install/,libplumbline.a libplumbline.so plumbline.1)
	@echo "  INSTALL $$PLUMBLINE_TARGET"
	@rm -rf $(addprefix $(target)/,$(OWN_FOLDERS))
	@umask 022 && mkdir -p $(addprefix $(target)/,$(OWN_FOLDERS) $(dir $(INSTALLED_FILES)) \
		lib/plumbline/deps)
	@install -m 755 $(BUILD)/plumbline $(target)/bin
	@install -m 644 $(BUILD)/plumbline-recorder.so $(target)/lib/plumbline
	@install -m 644 $(BUILD)/install/libplumbline.a $(target)/lib
	@install -m 644 $(BUILD)/install/libplumbline.so $(target)/lib/libplumbline.so.$(VERSION)
	@ln -sf libplumbline.so.$(VERSION) $(target)/lib/$(SONAME)
	@ln -sf $(SONAME) $(target)/lib/libplumbline.so
	@install -m 644 engine/plumbline.h engine/plumbline_base.h $(target)/include
	@install -m 644 $(BUILD)/install/plumbline.1 $(target)/share/man/man1
	@install -m 644 ci/install.d/completion.bash \
		$(target)/share/bash-completion/completions/plumbline
	@ci/install.d/pkg-config shared "$$PLUMBLINE_PREFIX" $(VERSION) $(SYSTEM_LIBRARIES) \
		>$(target)/lib/pkgconfig/plumbline.pc
	@ci/install.d/pkg-config static "$$PLUMBLINE_PREFIX" $(VERSION) $(SYSTEM_LIBRARIES) \
		>$(target)/lib/pkgconfig/plumbline-static.pc
	@cp -RP fixtures suites/helpers harness/guest $(target)/share/plumbline
	@cp --parents arch/names.sh arch/list.def arch/*/names.def $(target)/share/plumbline
	@cp -RP $(wildcard README.md CHANGELOG.md CONTRIBUTING.md LICENSE*) docs $(target)/share/doc/plumbline
	@for folder in $(wildcard $(addprefix $(DEPS)/,sysroot musl qemu)); do \
		cp -RH "$$folder" $(target)/lib/plumbline/deps || exit; \
	done
	@for file in $(wildcard $(DEPS)/capstone/usr/share/doc/*/copyright); do \
		cp "$$file" $(target)/share/doc/plumbline/capstone-copyright || exit; \
	done
	@chmod -R u+w,a+rX $(addprefix $(target)/,$(OWN_FOLDERS) $(PKG_CONFIG_FILES))

uninstall:
	@echo "  UNINSTALL $$PLUMBLINE_TARGET"
	@rm -rf $(addprefix $(target)/,$(OWN_FOLDERS) $(INSTALLED_FILES))

deb:
	@rm -rf $(BUILD)/deb
	@umask 022 && $(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb
	@ci/install.d/deb $(BUILD)/deb $(VERSION) $(BUILD)
	@rm -rf $(BUILD)/deb

# The files that git tracks, as they are now; in an unpacked tarball, all but the build folder.
dist:
	@mkdir -p $(BUILD)
	@echo "  TAR $(TARBALL)"
	@if [ -e .git ]; then git ls-files -z; else \
		find . \( -path ./build -o -samefile $(BUILD) \) -prune -o ! -type d -printf '%P\0'; \
	fi >$(TARBALL).list
	@LC_ALL=C sort -z $(TARBALL).list | tar --create --use-compress-program='gzip -n' \
		--file $(TARBALL).partial --transform 's,^,plumbline-$(VERSION)/,S' \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX \
		--mtime=@$${SOURCE_DATE_EPOCH:-$$(git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)} \
		--null --files-from -
	@rm $(TARBALL).list
	@mv $(TARBALL).partial $(TARBALL)
