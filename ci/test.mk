# The tests. `make test STAGES='unit lint'` runs some of them.

STAGES ?= unit suites memcheck lint matrix

.PHONY: test memcheck lint scorecard

test: test-programs
	@BUILD=$(BUILD) ci/run-tests $(STAGES)

memcheck: test-programs
	@BUILD=$(BUILD) ci/run-tests memcheck

lint:
	@ci/lint

# Each script prints a table of accuracy. `make scorecard CARD=stacks` runs one.
CARD ?= $(basename $(notdir $(wildcard suites/scorecard/*.sh)))

scorecard: test-programs
	@set -e; for card in $(CARD); do echo "## $$card"; suites/scorecard/$$card.sh; echo; done
