/* What surrounds the frames of a flame graph. No name from a recording gets into the script. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_FLAME_PAGE_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_FLAME_PAGE_H

#include <inttypes.h>

/* A format that takes the height, the number of samples and the event. */
#define FLAME_PAGE_START                                                                           \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"                                                 \
    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"                   \
    "<style>\n"                                                                                    \
    "text { font: 12px sans-serif; fill: #111 }\n"                                                 \
    "#heading { font-size: 16px; font-weight: bold }\n"                                            \
    "#frames, .button { cursor: pointer }\n"                                                       \
    "#frames text { font-family: monospace; pointer-events: none }\n"                              \
    "#frames g:hover rect { stroke: #000 }\n"                                                      \
    "#frames .match rect { fill: #f25cd9 }\n"                                                      \
    ".caller rect { fill-opacity: 0.5 }\n"                                                         \
    ".button { fill: #0645ad }\n"                                                                  \
    "</style>\n"                                                                                   \
    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"                                     \
    "<g id=\"bar\"><rect width=\"100%%\" height=\"50\" fill=\"#fff\"/>\n"                          \
    "<text id=\"heading\" x=\"1%%\" y=\"22\">%" PRIu64 " samples of %s</text>\n"                   \
    "<text id=\"details\" x=\"1%%\" y=\"42\">Click a frame to zoom; Escape resets; / searches. "   \
    "Inlined frames are green, the kernel's violet.</text>\n"                                      \
    "<text id=\"reset\" class=\"button\" x=\"99%%\" dx=\"-60\" y=\"22\" text-anchor=\"end\">"      \
    "Reset</text>\n"                                                                               \
    "<text id=\"search\" class=\"button\" x=\"99%%\" y=\"22\" text-anchor=\"end\">Search</text>\n" \
    "<text id=\"matched\" x=\"99%%\" y=\"42\" text-anchor=\"end\"/>\n"                             \
    "</g>\n"                                                                                       \
    "<svg id=\"frames\" x=\"1%%\" width=\"98%%\">\n"

/* The frames are in preorder, so those that hold a frame come before it. The view is kept in the
 * address, as #frame=N&search=TEXT, so that it can be linked to and Back undoes a zoom. A tall
 * graph opens at its root, and the bar at the top stays in sight. */
#define FLAME_PAGE_END                                                                             \
    "</svg>\n"                                                                                     \
    "<script><![CDATA[\n"                                                                          \
    "const byId = id => document.getElementById(id);\n"                                            \
    "const boxes = [...byId('frames').children].map(node => {\n"                                   \
    "  const [title, rect, text] = node.children, details = title.textContent;\n"                  \
    "  return {node, rect, text, details, name: details.slice(0, details.lastIndexOf(' (')),\n"    \
    "    start: +node.dataset.start, weight: +node.dataset.weight, y: +rect.getAttribute('y')};\n" \
    "});\n"                                                                                        \
    "function caption(name, percent, pixels) {\n"                                                  \
    "  const room = Math.floor((percent / 100 * pixels - 4) / 7.3);\n"                             \
    "  return room < 3 ? '' : name.length <= room ? name : name.slice(0, room - 1) + '\\u2026';\n" \
    "}\n"                                                                                          \
    "const view = () => new URLSearchParams(location.hash.slice(1));\n"                            \
    "function zoom(top) {\n"                                                                       \
    "  const pixels = 0.98 * document.documentElement.getBoundingClientRect().width;\n"            \
    "  for (const {node, rect, text, name, start, weight, y} of boxes) {\n"                        \
    "    const shown = start < top.start + top.weight && start + weight > top.start;\n"            \
    "    const caller = y > top.y, scale = 100 / top.weight;\n"                                    \
    "    node.style.display = shown ? '' : 'none';\n"                                              \
    "    if (!shown) continue;\n"                                                                  \
    "    node.classList.toggle('caller', caller);\n"                                               \
    "    const x = caller ? 0 : (start - top.start) * scale;\n"                                    \
    "    const width = caller ? 100 : weight * scale;\n"                                           \
    "    rect.setAttribute('x', x + '%');\n"                                                       \
    "    rect.setAttribute('width', width + '%');\n"                                               \
    "    text.setAttribute('x', x + '%');\n"                                                       \
    "    text.textContent = caption(name, width, pixels);\n"                                       \
    "  }\n"                                                                                        \
    "}\n"                                                                                          \
    "function search(text) {\n"                                                                    \
    "  let sum = 0, end = 0;\n"                                                                    \
    "  for (const {node, start, weight, name} of boxes)\n"                                         \
    "    if (node.classList.toggle('match', !!text && name.includes(text)) && start >= end) {\n"   \
    "      sum += weight;\n"                                                                       \
    "      end = start + weight;\n"                                                                \
    "    }\n"                                                                                      \
    "  const share = (100 * sum / boxes[0].weight).toFixed(2);\n"                                  \
    "  byId('matched').textContent = text ? `${text}: ${share}%` : '';\n"                          \
    "}\n"                                                                                          \
    "function show() {\n"                                                                          \
    "  zoom(boxes[parseInt(view().get('frame'))] || boxes[0]);\n"                                  \
    "  search(view().get('search'));\n"                                                            \
    "}\n"                                                                                          \
    "function change(name, value) {\n"                                                             \
    "  const next = view();\n"                                                                     \
    "  next.set(name, value);\n"                                                                   \
    "  location.hash = next;\n"                                                                    \
    "}\n"                                                                                          \
    "const reset = () => { location.hash = 'frame=0'; };\n"                                        \
    "const ask = () => change('search', prompt('Mark frames whose name contains') || '');\n"       \
    "boxes.forEach(({node, details}, index) => {\n"                                                \
    "  node.onclick = () => change('frame', index);\n"                                             \
    "  node.onmouseenter = () => { byId('details').textContent = details; "                        \
    "};\n"                                                                                         \
    "});\n"                                                                                        \
    "byId('reset').onclick = reset;\n"                                                             \
    "byId('search').onclick = ask;\n"                                                              \
    "addEventListener('keydown', event => {\n"                                                     \
    "  if (event.key == 'Escape') reset();\n"                                                      \
    "  if (event.key == '/') { event.preventDefault(); ask(); }\n"                                 \
    "});\n"                                                                                        \
    "addEventListener('hashchange', show);\n"                                                      \
    "addEventListener('resize', show);\n"                                                          \
    "document.documentElement.append(byId('bar'));\n"                                              \
    "addEventListener('scroll', () =>\n"                                                           \
    "  byId('bar').setAttribute('transform', `translate(0 ${scrollY})`));\n"                       \
    "addEventListener('load', () => scrollTo(0, boxes[0].y + 100));\n"                             \
    "show();\n"                                                                                    \
    "]]></script>\n"                                                                               \
    "</svg>\n"

#endif
