// What a reader sees on each HTML page, measured after layout. suites/bats/html.bats asserts on it.

const all = (root, selector) => [...root.querySelectorAll(selector)];
const texts = (root, selector) => all(root, selector).map(element => element.textContent);
const isShown = element => element.checkVisibility();
const box = element => element.getBoundingClientRect();
const colour = element => getComputedStyle(element).backgroundColor;

function probeFrame(page) {
    const script = page.createElement("script");

    const found = {
        title: page.title,
        styled: getComputedStyle(page.body).marginTop === "24px",
        active: all(page, "script, img, iframe, link, object, [src], [onerror], [onload]").length,
        deadLinks: all(page, "a").filter(link => !page.getElementById(link.hash.slice(1))).length,
        requests: page.defaultView.performance.getEntriesByType("resource").length,
    };
    script.textContent = "document.body.dataset.ran = 1";
    page.head.append(script);
    return {...found, runsScripts: "ran" in page.body.dataset};
}

function comparisons(page) {
    return all(page, ".pair").filter(isShown).map(table => ({
        headings: texts(table, "th"),
        differs: all(table, ".differs").map(row => texts(row, "td")),
        sideBySide: all(table, "tbody tr").every(
            ({cells: [left, right]}) => box(left).top === box(right).top &&
                                        box(left).right <= box(right).left + 1),
    }));
}

const probes = {
    check(page) {
        const shown = () => all(page, "section h2").filter(isShown).map(h => h.textContent);
        const found = {
            columns: texts(page, ".matrix thead th").slice(1),
            rows: all(page, ".matrix tbody tr").map(row => texts(row, "th, td")),
            shown: shown(),
            comparisons: comparisons(page),
        };
        page.querySelector(".matrix .pass a")?.click();
        return {...found, shownAfterClick: shown()};
    },

    verify: page => ({
        scores: Object.fromEntries(all(page, ".scores tr").map(
            row => [row.cells[0].textContent, Number(row.cells[1].textContent)])),
        comparisons: comparisons(page),
    }),

    annotate(page) {
        const rows = all(page, "#function-0 tbody tr");
        const rowAt = y => rows.find(row => box(row).top <= y && y < box(row).bottom);
        return {
            functions: texts(page, "h2"),
            targets: all(page, "#function-0 .head").map(
                head => rowAt(box(head).top + box(head).height / 2).cells[3].textContent),
            rows: rows.map(row => ({samples: Number(row.cells[2].textContent),
                                    colour: colour(row.cells[1])})),
        };
    },

    types(page) {
        return {types: all(page, "section").map(section => {
            const ruler = all(section, ".layout thead th");
            const byte = ruler.length ? box(ruler[1]).width / 8 : 0;
            const cell = td => ({
                name: td.firstChild.textContent,
                column: Math.round((box(td).left - box(ruler[1]).left) / byte),
                size: Math.round(box(td).width / byte),
                heat: td.className,
            });
            return {name: section.querySelector("h2").textContent,
                    lines: all(section, ".layout tbody").map(
                        line => all(line, "td:not(.beyond)").map(cell))};
        })};
    },
};
