/* For programs: TAP and JUnit XML. */
#include "harness/check/result.h"

#include <stdio.h>

static void print_tap(const GPtrArray *results)
{
    printf("TAP version 13\n1..%u\n", results->len);
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        g_autofree char *title = result_title(result);
        g_autoptr(GString) escaped = g_string_new(title);
        bool failed = needs_attention(result->status) || result->status == STATUS_XFAIL;

        g_string_replace(escaped, "\\", "\\\\", 0);
        g_string_replace(escaped, "#", "\\#", 0);
        printf("%s %u - %s", failed ? "not ok" : "ok", i + 1, escaped->str);
        if (result->status == STATUS_SKIP || result->status == STATUS_XFAIL)
            printf(" # %s %s", failed ? "TODO" : "SKIP", result->reason);
        g_autofree char *text =
            needs_attention(result->status) ? describe_failure(result, "# ") : NULL;
        printf("\n%s", text ? text : "");
    }
}

static const struct format tap = {"tap", print_tap};
REGISTER(format, tap);

G_GNUC_PRINTF(1, 2) static void print_markup(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(text, stdout);
}

static void print_junit(const GPtrArray *results)
{
    unsigned counts[STATUS_COUNT];

    count_results(results, counts);
    printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
           "  <testsuite name=\"plumbline\" tests=\"%u\" failures=\"%u\" errors=\"%u\" "
           "skipped=\"%u\">\n",
           results->len, counts[STATUS_FAIL], counts[STATUS_ERROR],
           counts[STATUS_SKIP] + counts[STATUS_XFAIL]);
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];

        print_markup("    <testcase classname=\"%s.%s\" name=\"%s %s %s (%s)\">", result->fixture,
                     result->arch, result->compiler, result->flags, result->check, result->against);
        if (needs_attention(result->status)) {
            const char *element = result->status == STATUS_FAIL ? "failure" : "error";
            g_autofree char *text = describe_failure(result, "");
            print_markup("<%s message=\"%s\">%s</%s>", element, result->reason, text, element);
        } else if (result->status != STATUS_PASS) {
            print_markup("<skipped message=\"%s%s\"/>",
                         result->status == STATUS_XFAIL ? "expected to fail: " : "",
                         result->reason);
        }
        puts("</testcase>");
    }
    puts("  </testsuite>\n</testsuites>");
}

static const struct format junit = {"junit", print_junit};
REGISTER(format, junit);
