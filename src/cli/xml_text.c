#include "cli/xml_text.h"

#include <libxml/parserInternals.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPLACEMENT_CHARACTER = 0xFFFD,
    REPLACEMENT_BYTES = 3
};

xmlChar *legal_text(const char *string, bool *lacked_memory)
{
    const size_t size = strlen(string);
    xmlChar *legal = calloc(size + 1, REPLACEMENT_BYTES);
    *lacked_memory |= !legal;
    for (size_t read = 0, written = 0; legal && read < size;) {
        int length = size - read < 4 ? (int)(size - read) : 4;
        const xmlChar *next = (const xmlChar *)string + read;
        const int character = (*next & 0xC0) == 0x80 ? -1 : xmlGetUTF8Char(next, &length);
        written += (size_t)xmlCopyCharMultiByte(
            legal + written, xmlIsCharQ(character) ? character : REPLACEMENT_CHARACTER);
        read += character < 0 ? 1 : (size_t)length;
    }
    return legal;
}
