# Programs that the suites run.

$(BUILD)/check_lifter: $(call objects,suites/tools/check_lifter.c suites/tools/replay.c) $(ARCHIVES)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# Each file in suites/unit is a cmocka program.
UNIT_TESTS := $(patsubst suites/unit/%.c,$(BUILD)/unit/%,$(wildcard suites/unit/*.c))

$(BUILD)/unit/%: $(BUILD)/objects/suites/unit/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -lcmocka -o $@

# Any suites/*.mk may add to what the suites need built.
.PHONY: test-programs
test-programs: all $(UNIT_TESTS) $(BUILD)/check_lifter
