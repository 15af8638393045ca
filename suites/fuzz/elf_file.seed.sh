#!/bin/bash
# Small libraries of three units each, in C and C++, for every architecture and both DWARF versions.
set -euo pipefail
# shellcheck source=arch/names.sh
source "$PLUMBLINE_ROOT/arch/names.sh"

cat >../list.c <<'END'
struct link { struct link *next; };
struct job { long id; unsigned low : 3, high : 9; struct link queue; union { int a[2]; char *b; }; };
struct job jobs[4];
__thread int depth;
static __attribute__((noinline)) int is_last(struct link *link) { return !link->next; }
long sum(struct link *link)
{
    long total = depth + is_last(&jobs[1].queue);
    for (; link; link = link->next)
        total += ((struct job *)((char *)link - __builtin_offsetof(struct job, queue)))->high;
    return total;
}
END
cat >../tree.c <<'END'
struct job;
struct node { long key; struct node *left, *right; struct job *job; };
void use(long *);
static inline struct node *child(struct node *node, long key) { return key < node->key ? node->left : node->right; }
long find(struct node *node, long key) { long seen[3]; use(seen); while (node->key != key) node = child(node, key); return *(long *)node->job; }
END
cat >../bases.cc <<'END'
namespace n { struct Root { long id; }; struct Left : virtual Root { int own; }; struct Both : Left { char c; }; }
n::Both both;
long get(n::Left &left) { return left.id + both.id; }
END
small=(-O2 -fno-rtti -w -fPIC -nostdlib ../list.c ../tree.c ../bases.cc
    '-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro,-z,noseparate-code')
for arch in $(arch_list); do
    for version in 4 5; do
        "$(arch_name "$arch" triplet)-gcc" -gdwarf-$version -shared "${small[@]}" -o "$arch-$version"
    done
done

# The other forms in which debug info comes.
clang -g -shared "${small[@]}" -o clang
gcc -gdwarf-4 -fdebug-types-section -shared "${small[@]}" -o type-units
gcc -g -flto -shared "${small[@]}" -o lto
gcc -g -r "${small[@]}" -o relocatable
objcopy --compress-debug-sections=zlib lto zlib
objcopy --compress-debug-sections=zstd lto zstd
dwz lto -o dwz
