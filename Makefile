# Builds plumbline into $(BUILD). Installs nothing: ci/bootstrap does that.

BUILD ?= build
DEPS ?= build/deps
CFLAGS ?= -O2 -g

CAPSTONE_LIBRARY := $(firstword $(wildcard $(DEPS)/capstone/usr/lib/*/libcapstone.a))
ifneq ($(CAPSTONE_LIBRARY),)
CAPSTONE_FLAGS := -isystem $(DEPS)/capstone/usr/include
else
CAPSTONE_LIBRARY := -lcapstone
endif

PACKAGES := gio-unix-2.0 libdw libelf jansson libzstd liblzma libdeflate libprotobuf-c
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_70 -I. -isystem $(BUILD)/generated $(CAPSTONE_FLAGS) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
# A newer compiler's warning must not stop a user's build. CI sets WERROR=1.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
LIBRARIES := $(CAPSTONE_LIBRARY) $(shell pkg-config --libs $(PACKAGES)) -liberty -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

LIBRARY_SOURCES := $(call sources,arch engine)
PLUGIN_SOURCES := $(call sources,harness/recorder/plugin)
PPROF := $(BUILD)/generated/pprof.pb-c
# harness/guest is compiled for each guest, by the program itself.
HARNESS_SOURCES := $(PPROF).c \
	$(filter-out harness/commands/main.c harness/guest/% $(PLUGIN_SOURCES),$(call sources,harness))
ARCHIVES := $(BUILD)/libharness.a $(BUILD)/libplumbline.a

.PHONY: all check clean distclean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/plumbline $(BUILD)/plumbline-recorder.so

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(SOURCE_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -MMD -MP $(CFLAGS) -c $< -o $@

$(PPROF).c $(PPROF).h &: harness/profilers/profile/pprof.proto
	@mkdir -p $(@D)
	@echo "  PB  $<"
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<
$(call objects,harness/profilers/profile/pprof.c): $(PPROF).h

$(BUILD)/libplumbline.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/libharness.a: $(call objects,$(HARNESS_SOURCES))
$(ARCHIVES):
	@rm -f $@
	@$(AR) qcs $@ $^

# Nothing refers to a command or a check by name, so the program takes every object.
$(BUILD)/plumbline: $(call objects,harness/commands/main.c $(HARNESS_SOURCES)) $(BUILD)/libplumbline.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# QEMU has a capstone of its own loaded, so the plugin links nothing from arch/.
$(BUILD)/plumbline-recorder.so: $(call objects,$(PLUGIN_SOURCES) harness/recorder/launch.c)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ $(shell pkg-config --libs glib-2.0) -pthread -o $@

check: all
	@$(BUILD)/plumbline check $(if $(ARCH),--arch '$(ARCH)') $(CHECK_FLAGS)

clean:
	find $(BUILD) -mindepth 1 -maxdepth 1 ! -name deps -exec rm -rf {} +

distclean:
	rm -rf $(BUILD)

include $(wildcard ci/*.mk suites/*.mk)
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
