# `make mutants` shows that a check or a test fails on each fault in ci/mutants; MUTANTS=NAME... on some.

.PHONY: mutants
mutants: all $(BUILD)/plumbline_with_mock $(BUILD)/judge_types
	@BUILD=$(abspath $(BUILD)) DEPS=$(abspath $(DEPS)) ci/mutants/run $(MUTANTS)
