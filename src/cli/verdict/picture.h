/* The maps of a verdict as PNG. */
#ifndef ASCQ_CLI_VERDICT_PICTURE_H
#define ASCQ_CLI_VERDICT_PICTURE_H

#include "ascq/check.h"

/* Red, green and blue, by ascq_mark. */
extern const uint8_t mark_colours[][3];

/* One pixel a cell, for a map that has some. To free(); NULL if memory is short. */
uint8_t *map_png(const ascq_output_verdict *output, size_t *bytes);

/* The outputs' maps, one below another. */
ascq_status write_picture(const ascq_verdict *verdict, const char *file, ascq_error *error);

#endif
