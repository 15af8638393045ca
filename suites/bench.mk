# `make bench` runs each executable suites/bench/*.sh, and `make bench BENCH=name` one of them.

BENCH ?= $(basename $(notdir $(shell find suites/bench -name '*.sh' -perm -u+x | sort)))

# Each C file in suites/bench is a program that a benchmark asks for with bench_program.
$(BUILD)/bench/programs/%: $(BUILD)/objects/suites/bench/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

.PHONY: bench
bench: all
	@status=0; for name in $(BENCH); do \
		echo "== $$name"; BUILD=$(abspath $(BUILD)) suites/bench/$$name.sh || status=1; \
	done; \
	echo "== figures; suites/bench/update-page puts them in docs/benchmarks.md"; \
	cd "$${BENCH_FOLDER:-$(BUILD)/bench}" && cat $(addsuffix .figures,$(BENCH)); exit $$status
