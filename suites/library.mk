# A program that uses the library through its public header alone.

$(BUILD)/unwind_by_hand: $(call objects,suites/tools/unwind_by_hand.c) $(BUILD)/libplumbline.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

test-programs: $(BUILD)/unwind_by_hand
