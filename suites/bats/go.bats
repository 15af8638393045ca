#!/usr/bin/env bats
# Go's own table, held against the runtime that reads it. $GO chooses the toolchain.

load ../helpers/plumbline
load ../helpers/recordings

setup() {
    GO=${GO:-go}
    require "$GO"
    cd "$BATS_TEST_TMPDIR" || return
    cat >app.go <<'END'
package main

import "runtime"

// Prints the address of its call, and the frames that the runtime gives for that address.
//
//go:noinline
func report() {
	var pcs [8]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	print(pcs[0] - 1)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		print(" ", frame.Function, "@", frame.File, ":", frame.Line)
		more = frame.Function != "main.outer"
	}
	println()
}

type counter struct{ n int }

func (c *counter) inner() { c.n++; report() }

var shared counter

func middle() { shared.inner() }

//go:noinline
func outer() { middle() }

//go:noinline
func leaf(n int) int { return n + 1 }

//go:noinline
func deep(n int) int {
	var pad [64]int
	if n == 0 {
		return leaf(n)
	}
	return deep(n-1) + pad[n%64]
}

//go:noinline
func fault(p *counter) (n int) {
	defer func() { recover(); n = recovered() }()
	return p.n
}

//go:noinline
func recovered() int { return 1 }

func main() {
	outer()
	done := make(chan int)
	go func() { done <- deep(20) }()
	<-done
	fault(nil)
}
END
}

# build OPTION...
build() {
    GOTOOLCHAIN=local GOFLAGS='' GO111MODULE=off "$GO" build -o app "$@" app.go
}

# chain ADDRESS
chain() {
    plumbline symbolize -e app --json "$(printf %x "$1")" |
        jq -r '[.frames[] | "\(.function)@\(.file):\(.line)"] | join(" ")'
}

# stacks PROBE: each sample's end and frames.
stacks() {
    plumbline record --probe "$1" -- ./app 2>/dev/null
    plumbline script --json --no-inline | jq -r '[.end, .frames[].function] | join(" ")' | sort -u
}

@test "names, lines and inlined frames are the runtime's, stripped or not, from either linker" {
    local flags address expected
    for flags in "" "-s -w" "-s -w -linkmode=external"; do
        build -ldflags="$flags"
        read -r address expected <<<"$(./app 2>&1)"
        assert_regex "$expected" '^main.\(\*counter\).inner@.* main.middle@.* main.outer@'
        assert_equal "$(chain "$address")" "$expected"
    done
}

@test "so they are in a stripped PIE, whose table has no section" {
    local address expected
    build -buildmode=pie -ldflags=-linkmode=external
    read -r _ expected <<<"$(./app 2>&1)"
    strip app
    address=$(plumbline annotate -e app --json main.outer |
        jq -r '.instructions[] | select(.reference == "main.report").address')
    assert_equal "$(chain "$address")" "$expected"
}

@test "a goroutine's stack is complete, through a fault too, and no frame follows a switch" {
    build
    assert_regex "$(stacks main.leaf)" '^complete main.leaf (main.deep ){21}main.main.func1 runtime.goexit$'
    assert_regex "$(stacks main.recovered)" \
        '^complete main.recovered .* runtime.sigpanic main.fault main.main runtime.main runtime.goexit$'
    assert_equal "$(stacks runtime.newstack)" "stack-switch runtime.newstack runtime.morestack"
}

# The scheduler's threads make each run differ a little, so this asks for shares.
@test "every instruction unwinds truly, where calls push and where they link" {
    local arch
    for arch in amd64 arm64; do
        GOARCH=$arch build -ldflags=-w
        run --separate-stderr plumbline verify --json --max-wrong 0.1 -- ./app
        ((status == 0)) || fail "$arch: $(jq -c .stacks <<<"$output")"
    done
}

@test "C code that cgo calls on the system stack has its Go callers" {
    printf '%s\n' 'package main' '// int one(void) { return 1; }' 'import "C"' \
        'func main() { C.one() }' >app.go
    build
    assert_regex "$(stacks x_cgo_thread_start)" ' runtime.asmcgocall runtime.newm1 runtime.newm '
}

@test "C calls back into Go, on a growing stack and on a thread of its own, and a thread exits" {
    local pair
    cp "$BATS_TEST_DIRNAME/programs/callbacks.go" app.go
    for pair in x86_64:amd64 aarch64:arm64 arm:arm ppc64le:ppc64le; do
        require "$(triplet "${pair%:*}")-gcc"
        CGO_ENABLED=1 CC=$(triplet "${pair%:*}")-gcc GOARCH=${pair#*:} build -ldflags=-w
        run --separate-stderr plumbline verify --json --max-wrong 0.03 --min-exact 90 --min-judged 90 -- ./app
        ((status == 0)) || fail "$pair: $(jq -c '[.stacks, .unjudged]' <<<"$output")"
    done
}

@test "a table that is damaged is named, and not used" {
    build -ldflags='-s -w'
    local offset
    offset=$(objdump -h app | awk '$2 == ".gopclntab" { print "0x" $6 }')
    printf '\0' | dd of=app bs=1 seek=$((offset)) conv=notrunc status=none
    run -0 --separate-stderr plumbline symbolize -fe app 0x401000
    assert_stderr "app: Go's function table is not used"
}
