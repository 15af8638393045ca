# The library as it is installed: static and shared, with only the public names visible. An unpacked
# capstone goes inside both, where it cannot clash with the one that a profiler links.

OBJCOPY ?= objcopy

# This changes only if a program built against an earlier release would stop working.
SONAME := libplumbline.so.0

UNPACKED_CAPSTONE := $(filter %.a,$(CAPSTONE_LIBRARY))
SYSTEM_LIBRARIES := $(filter-out $(UNPACKED_CAPSTONE) -lprotobuf-c,$(LIBRARIES))

$(BUILD)/install/plumbline.o: $(BUILD)/libplumbline.a
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) -r -nostdlib -Wl,--force-group-allocation,--whole-archive $< -Wl,--no-whole-archive \
		$(UNPACKED_CAPSTONE) -o $@
	@$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='pl_*' $@

$(BUILD)/install/libplumbline.a: $(BUILD)/install/plumbline.o
	@rm -f $@
	@$(AR) qcs $@ $<

$(BUILD)/install/libplumbline.so: $(BUILD)/install/plumbline.o ci/install.d/symbols.map
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--no-undefined,--as-needed \
		-Wl,--version-script,ci/install.d/symbols.map $< $(SYSTEM_LIBRARIES) -o $@
