/* What all pages have: their head and their style. */
#include "cli/page/page.h"

#include "ascq/explain.h"
#include "ascq/version.h"
#include "cli/files/report_file.h"
#include "cli/verdict/picture.h"

#include <stdlib.h>

static const char head[] =
    PAGE_START "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
               "<meta http-equiv=\"Content-Security-Policy\" "
               "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">";

/* A suite's page shows one case in place of its table, while the address points at that case. */
static const char style[] =
    ":root{--ink:#1c2430;--faint:#5c6775;--line:#dde2e8;--good:#1a7f45;--warn:#8a5a00;"
    "--mono:ui-monospace,'SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0;background:#f4f6f8;color:var(--ink);overflow-wrap:anywhere;"
    "font:14px/1.45 system-ui,'Segoe UI',Roboto,'Liberation Sans',sans-serif}\n"
    "main{max-width:1080px;margin:auto;padding:20px}\n"
    "h1{font-size:22px;margin:0 0 4px}h2{font-size:16px;margin:0 0 8px}h2:last-child{margin:0}\n"
    "h3,figcaption{font-size:13px;font-weight:600;margin:0}\n"
    "h2 small,.faint,dt,footer{color:var(--faint);font-weight:400}h2 small{margin-left:8px}\n"
    "p{margin:4px 0}a{color:#0b5cad}footer{margin-top:14px;font-size:12px}\n"
    "code,pre,.steps td,dd.value{font:12.5px/1.6 var(--mono)}\n"
    "pre{margin:8px 0 0;padding:8px 10px;background:#f4f6f8;border-radius:4px;"
    "white-space:pre-wrap}pre.command{user-select:all}\n"
    ".card{background:#fff;border:1px solid var(--line);border-radius:8px;padding:14px 16px;"
    "margin-top:12px}\n"
    ".card.causes{border-left:4px solid var(--wrong)}.card.warnings{border-left:4px solid "
    "#e0a020}\n"
    "summary{cursor:pointer;font-weight:600}ul{margin:4px 0;padding-left:18px}\n"
    ".badge{display:inline-block;padding:0 .5em;border-radius:4px;color:#fff;font-weight:600;"
    "background:var(--faint);white-space:nowrap}h1 .badge{margin-right:10px}\n"
    ".FAIL{background:var(--wrong)}.PASS{background:var(--good)}.error{background:var(--warn)}\n"
    ".tag{font:12px var(--mono);background:#eceff3;border-radius:4px;padding:1px "
    "6px;margin-left:6px}\n"
    ".beside{display:flex;flex-wrap:wrap;gap:10px 20px}.beside>*{flex:1 1 280px;min-width:0}\n"
    ".beside>.map{flex:2 1 480px}.charts{margin-top:12px;padding-top:12px;"
    "border-top:1px solid var(--line)}.charts>*{max-width:420px}\n"
    "figure{margin:0}svg{display:block;width:100%;font-size:11px;fill:var(--faint)}\n"
    "svg image{image-rendering:pixelated}svg .rule{stroke:var(--line)}\n"
    "svg .axis{stroke:#98a2ae;fill:none}svg .ring{stroke:var(--ink);stroke-width:1.5;fill:none}\n"
    "svg .middle{text-anchor:middle}svg .end{text-anchor:end}svg circle.wrong{opacity:.55}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 "
    "14px;margin-top:4px;font-size:12px;color:var(--faint)}\n"
    ".legend i{display:inline-block;width:10px;height:10px;margin-right:5px;border-radius:2px;"
    "background:var(--c)}.legend .ring{border:1.5px solid var(--ink);border-radius:50%}\n"
    "i.not_judged{--c:var(--not_judged)}i.identical{--c:var(--identical)}"
    "i.admissible{--c:var(--admissible)}.wrong{--c:var(--wrong)}.pale{--c:#f3a98f}.all{--c:#aab4c0}"
    "\n"
    "svg .wrong,svg .pale,svg .all{fill:var(--c)}\n"
    "dl{margin:0;display:grid;grid-template-columns:auto 1fr;gap:4px 12px;align-content:start;"
    "align-items:baseline}dt{white-space:nowrap}dd{margin:0}\n"
    "table{width:100%;border-collapse:collapse}\n"
    "th{text-align:left;font-size:12px;color:var(--faint);font-weight:600}\n"
    "td,th{padding:3px 12px 3px 0;vertical-align:baseline}td{border-top:1px solid #edf0f3}\n"
    ".steps td:first-child{font-weight:600}.steps td{white-space:nowrap}"
    ".steps td:nth-child(2){white-space:normal;min-width:14em}.card{overflow-x:auto}\n"
    ".steps .result td{background:#f7f9fb}.steps .result.wrong td{color:var(--wrong)}\n"
    ".rows{table-layout:fixed}.rows th:first-child{width:84px}.rows th:nth-child(2){width:26%}"
    ".rows th:nth-child(3){width:21%}tr:target{background:#fff6dd}\n"
    ".case,.case:target~#rows{display:none}.case:target{display:block;scroll-margin-top:40px}\n"
    "nav{display:flex;gap:18px;margin-bottom:10px}\n";

html start_page(const char *outcome, const char *name)
{
    html page = start_html();
    add_markup(&page, head);
    add_element(&page, "title", NULL, "%s %s", outcome, name);
    open_tag(&page, "style", NULL);
    for (ascq_mark mark = ASCQ_NOT_JUDGED; mark <= ASCQ_WRONG; mark++)
        add_text(&page, ":root{--%s:rgb(%d,%d,%d)}\n", ascq_mark_name(mark), mark_colours[mark][0],
                 mark_colours[mark][1], mark_colours[mark][2]);
    add_markup(&page, style);
    close_tag(&page);
    add_markup(&page, "</head>\n<body><main>");
    return page;
}

ascq_status write_page(html *page, const char *file, ascq_error *error)
{
    add_element(page, "footer", NULL, "ascq %s", ascq_version());
    add_markup(page, "</main></body></html>\n");
    char *bytes = NULL;
    TRY(finish_html(page, &bytes, error));
    const ascq_status status = write_report(REPORT_PAGE, file, bytes, strlen(bytes), error);
    free(bytes);
    return status;
}

void add_heading(html *page, const char *outcome, const char *name)
{
    open_tag(page, "h1", NULL);
    add_badge(page, outcome);
    add_text(page, "%s", name);
    close_tag(page);
}

void add_badge(html *page, const char *outcome)
{
    open_tag(page, "span", NULL);
    add_attribute(page, "class", "badge %s", outcome);
    add_text(page, "%s", outcome);
    close_tag(page);
}

ascq_status write_check_page(const judged_case *judged, const char *name, const char *file,
                             ascq_error *error)
{
    char *drawing = NULL;
    TRY(draw_case(judged, &drawing, error));
    const char *outcome = judged->report->verdict.passed ? "PASS" : "FAIL";
    html page = start_page(outcome, name);
    add_heading(&page, outcome, name);
    add_markup(&page, drawing);
    free(drawing);
    return write_page(&page, file, error);
}
