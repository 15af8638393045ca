# `make fuzz` runs each suites/fuzz/NAME.c under libFuzzer, ASan and UBSan, and `make fuzz-NAME` one.

FUZZ_SECONDS ?= 600
FUZZ_OPTIONS ?=
FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_TARGETS := $(patsubst suites/fuzz/%.c,%,$(wildcard suites/fuzz/*.c))

fuzz_objects = $(patsubst %.c,$(BUILD)/objects/fuzz/%.o,$(1))

$(BUILD)/objects/fuzz/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $< (for fuzzing)"
	@$(FUZZ_CC) $(SOURCE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/fuzz/library.a: $(call fuzz_objects,$(LIBRARY_SOURCES) $(call sources,harness/support harness/truth))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/fuzz/%/fuzzer: $(BUILD)/objects/fuzz/suites/fuzz/%.o $(BUILD)/fuzz/library.a
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

# Nothing refers to a format by name, so an archive would not give them.
$(BUILD)/fuzz/profile/fuzzer: $(call fuzz_objects,$(PPROF).c $(call sources,harness/profilers/profile) \
	$(addprefix harness/profilers/,answer.c lines.c normalize.c spelling.c)) $(BUILD)/libharness.a
$(call fuzz_objects,harness/profilers/profile/pprof.c): $(PPROF).h

.PHONY: fuzz fuzzers $(FUZZ_TARGETS:%=fuzz-%)
fuzz: $(FUZZ_TARGETS:%=fuzz-%)
fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%/fuzzer)

fuzz-go_table: $(BUILD)/unit/test_go_table
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/%/fuzzer all $(BUILD)/make_recording
	@suites/fuzz/run.sh $(BUILD) $* $(FUZZ_SECONDS) $(FUZZ_OPTIONS)
