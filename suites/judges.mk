# Programs for the tests of the judges and the recorder.

# plumbline with one more profiler, which tells whatever lie a test asks of it.
$(BUILD)/plumbline_with_mock: $(call objects,harness/commands/main.c $(HARNESS_SOURCES) \
		suites/tools/mock_profiler.c) $(BUILD)/libplumbline.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

test-programs: $(BUILD)/plumbline_with_mock

$(BUILD)/list_registers: $(call objects,suites/tools/list_registers.c) $(BUILD)/libplumbline.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

test-programs: $(BUILD)/list_registers
