# `make mutants` shows that `check` fails on each fault in ci/mutants; MUTANTS=NAME... on some.

.PHONY: mutants
mutants: all
	@BUILD=$(abspath $(BUILD)) DEPS=$(abspath $(DEPS)) ci/mutants/run $(MUTANTS)
