# `make sweep SEED=2 BUILDS=200`: see docs/sweep.md. It is no part of CI.

SEED ?= 1
BUILDS ?= 1000

.PHONY: sweep

sweep: all
	@PLUMBLINE=$(abspath $(BUILD))/plumbline SWEEP_RESULTS=$(abspath $(BUILD))/sweep \
		suites/sweep/sweep.sh --seed $(SEED) --builds $(BUILDS)
