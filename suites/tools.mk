# Programs that the suites run.

LIFTER_CHECK := $(call objects,$(addprefix suites/tools/,check_lifter.c gaps.c replay.c))

$(BUILD)/check_lifter: $(LIFTER_CHECK) $(ARCHIVES)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/check_wrong_lifter: $(LIFTER_CHECK) $(call objects,suites/tools/wrong_lifter.c) $(ARCHIVES)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=pl_decode $^ $(LIBRARIES) -o $@

# The truth, the judges and the adapters must link without the engine. This library proves it.
FRAMEWORK_SOURCES := $(filter-out harness/views/% harness/commands/%,$(HARNESS_SOURCES))

$(BUILD)/framework_alone.so: $(call objects,$(FRAMEWORK_SOURCES) $(call sources,arch))
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--no-undefined $^ $(LIBRARIES) -o $@

$(BUILD)/judge_types: $(call objects,suites/tools/judge_types.c $(FRAMEWORK_SOURCES)) $(BUILD)/libplumbline.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# Each file in suites/unit is a cmocka program.
UNIT_TESTS := $(patsubst suites/unit/%.c,$(BUILD)/unit/%,$(wildcard suites/unit/*.c))

$(BUILD)/unit/%: $(BUILD)/objects/suites/unit/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(ARCHIVES) $(LIBRARIES) -lcmocka -o $@

# Any suites/*.mk may add to what the suites need built.
.PHONY: test-programs
test-programs: all $(UNIT_TESTS) $(BUILD)/check_lifter $(BUILD)/check_wrong_lifter
test-programs: $(BUILD)/framework_alone.so
test-programs: $(BUILD)/judge_types

# Nothing refers to a format by name, so the archive would not yield it.
$(BUILD)/unit/test_profiles: $(call objects,$(call sources,harness/profilers/profile))
