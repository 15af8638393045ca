#include "harness/profilers/guest_library.h"

#include "arch/process.h"
#include "arch/unwinding.h"
#include "harness/profilers/adapter.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/truth/elf_file.h"

#include <errno.h>
#include <inttypes.h>

enum {
    COMPILER_TIMEOUT = 600
};

G_GNUC_PRINTF(2, 3) static void define(GStrvBuilder *argv, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *definition = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add_many(argv, "-D", definition, NULL);
}

static int context_offset(const struct pl_arch *arch, pl_reg reg)
{
    return pl_process_of(arch)->context_registers + arch->registers[reg].signal_slot;
}

/* What harness/guest/context.h expects. */
static void add_definitions(GStrvBuilder *argv, const struct pl_arch *arch, const char *unwinder)
{
    const struct pl_frame_chain *chain = &arch->unwinding->chain;
    g_autofree char *escaped = g_strescape(unwinder, NULL);

    define(argv, "UNWINDER=\"%s\"", escaped);
    define(argv, "CODE_MASK=%#" PRIx64 "U", pl_code_address(arch, pl_word_mask(arch)));
    define(argv, "PC_OFFSET=%d", context_offset(arch, arch->pc));
    define(argv, "SP_OFFSET=%d", context_offset(arch, arch->sp));
    define(argv, "CHAIN_OFFSET=%d", context_offset(arch, chain->head));
    define(argv, "CHAIN_IS_BACK=%d", chain->is_back_chain);
    define(argv, "CHAIN_RETURN_ADDRESS=%d", chain->return_address);
    define(argv, "CHAIN_PREVIOUS=%d", chain->previous);
}

/* Of the command and of every source. */
static char *digest_of(const GStrv argv, const char *sources)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *command = quote_command((const char *const *)argv);
    g_auto(GStrv) names = list_folder(sources);

    g_checksum_update(sum, (const guchar *)command, -1);
    for (GStrv name = names; *name; name++) {
        g_autofree char *path = g_build_filename(sources, *name, NULL);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL))
            g_checksum_update(sum, (const guchar *)text, -1);
    }
    return g_strndup(g_checksum_get_string(sum), 12);
}

/* The library appears whole or not at all, and then stays, so that several runs may build it at
 * once. */
static enum reply compile(const GStrv argv, const char *folder, const char *path,
                          struct pl_error *error)
{
    g_autofree char *scratch = make_unique_folder(folder, "building", error);

    if (!scratch)
        return REPLY_TROUBLE;
    g_autofree char *log = g_build_filename(scratch, "log", NULL);
    g_autofree char *built = g_build_filename(scratch, "a.out", NULL);
    struct process process = {.argv = (const char *const *)argv,
                              .folder = scratch,
                              .log = log,
                              .timeout = COMPILER_TIMEOUT};
    enum reply reply = run_process(&process, error) ? REPLY_ANSWERED : REPLY_FAILED;
    if (reply == REPLY_ANSWERED && !g_file_test(path, G_FILE_TEST_EXISTS) &&
        rename(built, path) != 0) {
        pl_fail(error, "%s: %s", path, g_strerror(errno));
        reply = REPLY_TROUBLE;
    }
    remove_folder(scratch);
    return reply;
}

enum reply build_guest_library(const struct pl_arch *arch, const char *name, const char *unwinder,
                               const char *const *flags, char **path, struct pl_error *error)
{
    g_autofree char *compiler = find_binutil(arch, "gcc");
    g_autofree char *installed = g_find_program_in_path(compiler);
    g_autofree char *sources = find_guest_sources();
    g_autofree char *source = g_strdup_printf("%s/%s.c", sources, name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (!installed || (arch != host_arch() && strcmp(compiler, "gcc") == 0))
        return unable(error, "%s-gcc is not installed, and an unwinder in the process needs it",
                      arch->guest.triplet);
    /* Unwinders that start in the handler must be able to get through these frames. */
    g_strv_builder_add_many(builder, compiler, "-shared", "-fPIC", "-O2", "-g", "-D_GNU_SOURCE",
                            "-U_FORTIFY_SOURCE", "-fasynchronous-unwind-tables", "-funwind-tables",
                            "-fno-omit-frame-pointer", "-Wl,-z,now", source, NULL);
    add_definitions(builder, arch, unwinder);
    g_strv_builder_addv(builder, (const char **)flags);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *digest = digest_of(argv, sources);
    g_autofree char *work = find_work_folder();
    g_autofree char *folder = g_build_filename(work, "guest", NULL);
    *path = g_strdup_printf("%s/plumbline-%s-%s-%s.so", folder, name, arch->name, digest);
    return g_file_test(*path, G_FILE_TEST_EXISTS) ? REPLY_ANSWERED
                                                  : compile(argv, folder, *path, error);
}

/* Only glibc's loader can load the agent. Returns NULL if the program has that. */
static const char *why_no_agent(const char *path)
{
    struct pl_error ignored;
    Elf *elf = open_elf(path, &ignored);
    const char *reason = "is linked statically";
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *name =
            segment.p_type == PT_INTERP
                ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE)
                : NULL;
        if (name)
            reason = g_strstr_len(name->d_buf, (gssize)name->d_size, "musl") ? "uses musl" : NULL;
    }
    elf_end(elf);
    return reason;
}

enum reply profiler_agent(const struct profiler *profiler, const char *program, char **agent,
                          struct pl_error *error)
{
    *agent = NULL;
    if (!profiler->adapter->unwinder)
        return REPLY_ANSWERED;

    /* What is no ELF file is a script, or else the recorder says what is wrong with it. */
    g_autofree char *found = g_find_program_in_path(program);
    struct elf_file *file = elf_file_open(found ?: program, error);
    const struct pl_arch *arch = file ? file->arch : host_arch();
    const char *obstacle = file ? why_no_agent(file->path) : NULL;
    g_autofree char *unwinder = NULL;
    elf_file_close(file);
    if (!arch)
        return REPLY_TROUBLE;
    if (obstacle)
        return unable(error, "a program that %s cannot load an unwinder", obstacle);

    enum reply reply = profiler->adapter->unwinder(profiler, arch, &unwinder, error);
    if (reply == REPLY_ANSWERED)
        reply = build_guest_library(arch, "agent", unwinder, (const char *[]){"-ldl", NULL}, agent,
                                    error);
    return reply == REPLY_FAILED ? REPLY_TROUBLE : reply;
}
