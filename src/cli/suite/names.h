/* A row's name, which can be any bytes, as a folder, as a CSV cell and as a seed. */
#ifndef ASCQ_CLI_SUITE_NAMES_H
#define ASCQ_CLI_SUITE_NAMES_H

#include "core/text.h"

#include <jansson.h>
#include <stdio.h>

bool is_utf8(const char *name);

/* One harmless path component, unlike all in `taken` in any letter case; `taken` is an object that
 * this keeps. `*is_repeat` tells that the name had to be numbered for that. */
text claim_folder(const char *name, json_t *taken, bool *is_repeat);

/* Writes a cell that no spreadsheet takes for a formula, and then `end`. */
void write_cell(FILE *out, const char *content, char end);

/* A well-mixed function of both, the same on every machine and in any letter case. */
uint64_t mix_name(uint64_t seed, const char *name);

#endif
