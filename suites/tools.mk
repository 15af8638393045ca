# Programs that the suites run.

$(BUILD)/check_lifter: $(call objects,suites/tools/check_lifter.c suites/tools/replay.c) $(ARCHIVES)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@
