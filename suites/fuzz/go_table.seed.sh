#!/bin/bash
# The tables that the unit test writes. A real one is a thousand times larger.
set -euo pipefail

"${PLUMBLINE%/*}/unit/test_go_table" --write-seeds
