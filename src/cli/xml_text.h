/* libxml2 escapes markup, but would write bytes that no XML or HTML may hold. */
#ifndef ASCQ_CLI_XML_TEXT_H
#define ASCQ_CLI_XML_TEXT_H

#include <libxml/xmlstring.h>
#include <stdbool.h>

/* A copy to free(), in which those are U+FFFD. */
xmlChar *legal_text(const char *string, bool *lacked_memory);

#endif
