/*
 * With --icf, a linker keeps one body for functions whose code is the same. Each keeps its symbol,
 * but the debug info is taken from one of them, so that one's symbol must name the code.
 */
#ifndef PLUMBLINE_ENGINE_SYMBOLIZE_FOLDED_H
#define PLUMBLINE_ENGINE_SYMBOLIZE_FOLDED_H

#include "engine/image/symbols.h"

/* The alias of a code symbol that the debug info describes; usually the symbol itself. */
const struct symbol *pl_described_symbol(struct pl_image *image, const struct symbol *symbol);

#endif
