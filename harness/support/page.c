#include "harness/support/page.h"

#include "harness/support/output_file.h"

#include <inttypes.h>
#include <math.h>

enum {
    HEAT_LEVELS = 9,
    SHA256_SIZE = 32,
};

static const char shared_style[] =
    "body{font:14px/1.45 system-ui,sans-serif;color:#1c2128;background:#fff;margin:24px 32px}"
    "h1{font-size:22px;margin:0 0 4px}h2{font-size:16px;margin:28px 0 6px;overflow-wrap:anywhere}"
    "p{margin:6px 0}a{color:#0b57b8}.note{color:#57606a}"
    "code,pre,.code{font:12.5px/20px ui-monospace,'DejaVu Sans Mono',monospace}"
    "code,bdi{unicode-bidi:isolate;overflow-wrap:anywhere}"
    "pre{margin:6px 0;white-space:pre-wrap;overflow-wrap:anywhere}"
    "table{border-collapse:collapse;margin:8px 0}"
    "th,td{padding:2px 10px;text-align:left;vertical-align:top}"
    "th{font-weight:600;color:#57606a}thead th{border-bottom:1px solid #d0d7de}"
    ".number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}"
    ".pass{background:#d7f2dd;color:#11602a}.fail{background:#c62828;color:#fff}"
    ".error{background:#6639ba;color:#fff}"
    ".skip{background:#eceff2;color:#4c555e}.xfail,.partial{background:#fdf0c2;color:#6b4e00}"
    ".badge{padding:1px 8px;border-radius:10px;white-space:nowrap}"
    "details{border:1px solid #d0d7de;border-radius:6px;margin:6px 0;padding:6px 12px}"
    "summary{cursor:pointer;overflow-wrap:anywhere}"
    ".pair{background:#f6f8fa}.pair td{white-space:pre-wrap;overflow-wrap:anywhere}"
    ".pair td+td,.pair th+th{border-left:1px solid #d0d7de}"
    ".differs .left{background:#d7f2dd}.differs .right{background:#ffdcd9}"
    "#contents{display:block;width:fit-content;max-height:290px;overflow:auto}"
    ".swatch{display:inline-block;width:16px;height:11px}"
    ".heat1{background:#fff7dc}.heat2{background:#ffeeb8}.heat3{background:#ffe096}"
    ".heat4{background:#fecd7a}.heat5{background:#fdb462}.heat6{background:#fb9750}"
    ".heat7{background:#f57a44}.heat8{background:#cf3f27;color:#fff}"
    ".heat9{background:#a81c1c;color:#fff}";

/* A policy names the one style sheet that it allows by its hash. */
static char *hash_style(const char *style)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof(digest);

    g_checksum_update(checksum, (const guchar *)style, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

GString *page_new(const char *title, const char *style)
{
    g_autofree char *sheet = g_strconcat(shared_style, style, NULL);
    g_autofree char *hash = hash_style(sheet);
    GString *page = g_string_new(NULL);

    g_string_append_printf(
        page,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'sha256-%s'; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<style>%s</style>\n",
        hash, sheet);
    page_add(page, "<title>%s</title>\n</head>\n<body>\n<h1>%s</h1>\n", title, title);
    return page;
}

void page_add(GString *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

bool page_finish(GString *page, const char *path, struct pl_error *error)
{
    page_add(page, "<p class=\"note\">plumbline %s</p>\n</body>\n</html>\n", PL_VERSION);
    g_autofree char *text = g_utf8_make_valid(page->str, (gssize)page->len);

    g_string_free(page, TRUE);
    return write_file(path, text, strlen(text), error);
}

const char *heat_class(double part, double hottest)
{
    static const char *const classes[HEAT_LEVELS + 1] = {
        "heat0", "heat1", "heat2", "heat3", "heat4", "heat5", "heat6", "heat7", "heat8", "heat9"};

    if (part <= 0 || hottest <= 0)
        return classes[0];
    return classes[(int)ceil(HEAT_LEVELS * MIN(part / hottest, 1))];
}

void page_add_heat_legend(GString *page, const char *unit)
{
    page_add(page, "<p class=\"note\">few samples ");
    for (int level = 1; level <= HEAT_LEVELS; level++)
        page_add(page, "<span class=\"swatch heat%d\"></span>", level);
    page_add(page, " the hottest %s</p>\n", unit);
}

void page_add_contents(GString *page, const json_t *array, const char *key)
{
    uint64_t hottest = 0;

    if (json_array_size(array) == 0)
        page_add(page, "<p>There is no %s to show.</p>\n", key);
    if (json_array_size(array) < 2)
        return;
    for (size_t i = 0; i < json_array_size(array); i++)
        hottest = MAX(hottest, field_count(json_array_get(array, i), "samples"));
    page_add(
        page,
        "<table id=\"contents\"><thead><tr><th>samples</th><th>%s</th><th>file</th></tr></thead>\n",
        key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *object = json_array_get(array, i);
        uint64_t samples = field_count(object, "samples");

        page_add(page,
                 "<tr><td class=\"number %s\">%" PRIu64
                 "</td><td><a href=\"#%s-%zu\"><code>%s</code></a></td>"
                 "<td class=\"note\"><bdi>%s</bdi></td></tr>\n",
                 heat_class((double)samples, (double)hottest), samples, key, i,
                 field_text(object, key, "?"), field_text(object, "dso", ""));
    }
    page_add(page, "</table>\n");
}

double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

const char *field_text(const json_t *object, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : absent;
}

uint64_t field_count(const json_t *object, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 ? (uint64_t)count : 0;
}
