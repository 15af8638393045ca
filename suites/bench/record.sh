#!/usr/bin/env bash
# The recorder against QEMU alone, with one instruction in each block: on a sort, and on a program
# that opens 500 and then 2,000 libraries.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

mkdir -p "$BENCH_FOLDER/record"
cd "$BENCH_FOLDER/record"
PEER='QEMU, one instruction a block'
qemu=(env QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1
    "$(PATH=${PLUMBLINE_DEPS:-$deps}/qemu/bin:$PATH command -v "qemu-$(uname -m)")")
# The program's output goes to standard error.
record=(sh -c 'exec "$@" 2>&1' - "$PLUMBLINE" record -o out.data)

gcc -O2 -x c -o sort - <<'END'
#include <stdio.h>
#include <stdlib.h>
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main(void) {
    static int numbers[300000];
    for (int i = 0; i < 300000; i++) numbers[i] = rand() / 2;
    qsort(numbers, 300000, sizeof(int), compare);
    printf("%d\n", numbers[150000]);
}
END
gcc -O2 -x c -o opener - <<'END'
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int opened = 0;
    for (int i = 0; i < atoi(argv[argc - 1]); i++) {
        char name[32];
        sprintf(name, "./%d.so", i);
        opened += dlopen(name, RTLD_NOW) != NULL;
    }
    printf("%d\n", opened);
}
END
if [[ ! -f 1999.so ]]; then
    gcc -shared -fPIC -s -x c -o library.so - <<<'int answer(void) { return 42; }'
    for i in {0..1999}; do cp library.so "$i.so"; done
fi

# race LABEL OPTIONS PROGRAM...: a target of 0.59 is 1.7 times as long.
race() {
    # shellcheck disable=SC2086 # several options
    compare "$1" 0.59 "${record[@]}" $2 -- "${@:3}" --versus "${qemu[@]}" "${@:3}"
    agree "what the program prints" "$(head -n 1 "$OURS")" "$(<"$THEIRS")"
}

race "\`record\` of a sort" "" ./sort
race "\`record --context 1\` of a sort" "--context 1" ./sort
race "\`record\` of 500 calls of \`dlopen\`" "" ./opener 500
race "\`record\` of 2,000 calls of \`dlopen\`" "" ./opener 2000
rm -f out.data*
