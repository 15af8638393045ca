/* The text of the s390x instructions that capstone 5 lacks: those of z15, and a few more. */
#include "arch/s390x/instruction.h"

#include <glib.h>
#include <inttypes.h>

/*
 * An operand is a letter and the bit at which its field starts: r for a general register, v for a
 * vector register, m for a mask, i for a byte, s for storage and x for storage with an index.
 */
// clang-format off
static const struct spelling {
    uint16_t opcode;
    const char *mnemonic;
    const char *operands;
} spellings[] = {
    {Z_NCRK, "ncrk", "r24 r28 r16"},         {Z_NCGRK, "ncgrk", "r24 r28 r16"},
    {Z_OCRK, "ocrk", "r24 r28 r16"},         {Z_OCGRK, "ocgrk", "r24 r28 r16"},
    {Z_NNRK, "nnrk", "r24 r28 r16"},         {Z_NNGRK, "nngrk", "r24 r28 r16"},
    {Z_NORK, "nork", "r24 r28 r16"},         {Z_NOGRK, "nogrk", "r24 r28 r16"},
    {Z_NXRK, "nxrk", "r24 r28 r16"},         {Z_NXGRK, "nxgrk", "r24 r28 r16"},
    {Z_SELR, "selr", "r24 r28 r16 m20"},     {Z_SELGR, "selgr", "r24 r28 r16 m20"},
    {Z_SELFHR, "selfhr", "r24 r28 r16 m20"}, {Z_POPCNT, "popcnt", "r24 r28 m16"},
    {Z_MVCRL, "mvcrl", "s16 s32"},           {Z_DFLTCC, "dfltcc", "r24 r28 r16"},
    {Z_SORTL, "sortl", "r24 r28"},           {Z_KDSA, "kdsa", "r24 r28"},
    {Z_LBEAR, "lbear", "s16"},               {Z_STBEAR, "stbear", "s16"},
    {Z_LPSWEY, "lpswey", "s16"},
    {Z_VL, "vl", "v8 x16 m32"},              {Z_VST, "vst", "v8 x16 m32"},
    {Z_VLM, "vlm", "v8 v12 s16 m32"},        {Z_VSTM, "vstm", "v8 v12 s16 m32"},
    {Z_VLBR, "vlbr", "v8 x16 m32"},          {Z_VSTBR, "vstbr", "v8 x16 m32"},
    {Z_VLER, "vler", "v8 x16 m32"},          {Z_VSTER, "vster", "v8 x16 m32"},
    {Z_VLEBRH, "vlebrh", "v8 x16 m32"},      {Z_VSTEBRH, "vstebrh", "v8 x16 m32"},
    {Z_VLEBRF, "vlebrf", "v8 x16 m32"},      {Z_VSTEBRF, "vstebrf", "v8 x16 m32"},
    {Z_VLEBRG, "vlebrg", "v8 x16 m32"},      {Z_VSTEBRG, "vstebrg", "v8 x16 m32"},
    {Z_VLLEBRZ, "vllebrz", "v8 x16 m32"},    {Z_VLBRREP, "vlbrrep", "v8 x16 m32"},
    {Z_VSLD, "vsld", "v8 v12 v16 i24"},      {Z_VSRD, "vsrd", "v8 v12 v16 i24"},
    {Z_VCVB, "vcvb", "r8 v12 m24 m28"},      {Z_VCVBG, "vcvbg", "r8 v12 m24 m28"},
    {Z_VSTRS, "vstrs", "v8 v12 v16 v32 m20 m24"},
};
// clang-format on

static void append_storage(GString *text, struct pl_memory memory, unsigned index)
{
    g_string_append_printf(text, "%" PRId64, memory.displacement);
    if (index)
        g_string_append_printf(text, "(%%r%u, %%r%u)", index,
                               memory.base ? memory.base - S390_R0 : 0);
    else if (memory.base)
        g_string_append_printf(text, "(%%r%u)", memory.base - S390_R0);
}

static void append_operand(GString *text, const struct s390_instruction *in, char letter,
                           unsigned first)
{
    if (letter == 'r')
        g_string_append_printf(text, "%%r%u", s390_field(in, first, 4));
    else if (letter == 'v')
        g_string_append_printf(text, "%%v%u", s390_vector_field(in, first));
    else if (letter == 'm' || letter == 'i')
        g_string_append_printf(text, "%u", s390_field(in, first, letter == 'm' ? 4 : 8));
    else
        append_storage(text, first == 16 ? in->storage : s390_storage_at(in, first, 0),
                       letter == 'x' ? in->r2 : 0);
}

bool s390_describe(const struct s390_instruction *in)
{
    const struct spelling *spelling = spellings;

    while (spelling->opcode != in->opcode)
        if (++spelling == spellings + G_N_ELEMENTS(spellings))
            return false;

    g_autoptr(GString) text = g_string_new(spelling->mnemonic);
    g_auto(GStrv) operands = g_strsplit(spelling->operands, " ", -1);
    for (char **operand = operands; *operand; operand++) {
        g_string_append(text, operand == operands ? " " : ", ");
        append_operand(text, in, **operand, strtoul(*operand + 1, NULL, 10));
    }
    g_strlcpy(in->lift->out->text, text->str, sizeof(in->lift->out->text));
    return true;
}
