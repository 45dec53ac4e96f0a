#include "cli/verdict/junit.h"

#include "cli/files/report_file.h"
#include "cli/xml_text.h"
#include "core/text.h"

#include <stdlib.h>

static void set_attribute(junit *junit, xmlNode *node, const char *name, const char *value)
{
    xmlChar *legal = legal_text(value, &junit->lacked_memory);
    junit->lacked_memory |= !xmlSetProp(node, BAD_CAST name, legal);
    free(legal);
}

static xmlNode *add_child(junit *junit, xmlNode *parent, const char *name, const char *content)
{
    xmlChar *legal = content ? legal_text(content, &junit->lacked_memory) : NULL;
    xmlNode *child = xmlNewTextChild(parent, NULL, BAD_CAST name, legal);
    junit->lacked_memory |= !child;
    free(legal);
    return child;
}

static xmlNode *suite_of(junit *junit)
{
    if (!junit->suite) {
        xmlDoc *document = xmlNewDoc(BAD_CAST "1.0");
        xmlNode *root = xmlNewDocNode(document, NULL, BAD_CAST "testsuites", NULL);
        xmlDocSetRootElement(document, root);
        junit->suite = add_child(junit, root, "testsuite", NULL);
    }
    return junit->suite;
}

void junit_add(junit *junit, const char *class_name, const char *name, junit_outcome outcome,
               const char *message, const char *details)
{
    static const char *const tags[] = {"system-out", "failure", "error", "skipped"};
    xmlNode *test = add_child(junit, suite_of(junit), "testcase", NULL);
    set_attribute(junit, test, "classname", class_name);
    set_attribute(junit, test, "name", name);
    junit->counts[outcome]++;
    if (outcome == JUNIT_PASSED && !details)
        return;
    xmlNode *result = add_child(junit, test, tags[outcome], details);
    if (outcome != JUNIT_PASSED && message)
        set_attribute(junit, result, "message", message);
}

ascq_status junit_write(junit *junit, const char *suite_name, const char *file, ascq_error *error)
{
    static const char *const totals[] = {"tests", "failures", "errors", "skipped"};
    xmlNode *suite = suite_of(junit);
    set_attribute(junit, suite, "name", suite_name);
    const int *counts = junit->counts;
    for (int i = 0; i < JUNIT_OUTCOMES; i++) {
        text count = {""};
        text_append(&count, "%d", i ? counts[i] : counts[0] + counts[1] + counts[2] + counts[3]);
        set_attribute(junit, suite, totals[i], count.chars);
    }
    xmlChar *bytes = NULL;
    int size = 0;
    if (!junit->lacked_memory)
        xmlDocDumpFormatMemoryEnc(suite->doc, &bytes, &size, "UTF-8", 1);
    if (!bytes)
        return fail(error, ASCQ_NO_MEMORY, "out of memory for %s", file);
    const ascq_status status = write_report(REPORT_JUNIT, file, bytes, (size_t)size, error);
    xmlFree(bytes);
    return status;
}

void junit_free(junit *junit)
{
    if (junit->suite)
        xmlFreeDoc(junit->suite->doc);
    junit->suite = NULL;
}
