# Made-up recordings, for the tests of the reader.

$(BUILD)/make_recording: $(call objects,suites/tools/make_recording.c suites/tools/perf_builder.c)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/unit/test_perf_data: $(call objects,suites/tools/perf_builder.c)

test-programs: $(BUILD)/make_recording
