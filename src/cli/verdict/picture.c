#include "cli/verdict/picture.h"

#include "cli/files/report_file.h"
#include "core/util.h"

#include <png.h>
#include <stdlib.h>

enum {
    MARGIN = 12,
    PANEL_WIDTH = 6 * ASCQ_MAP_SIDE,
    ROW_HEIGHT = 4,
    LOWEST_PANEL = 96,
    WIDTH = PANEL_WIDTH + 2 * MARGIN,
    BACKGROUND = ASCQ_WRONG + 1
};

/* They differ in lightness too, for readers who do not see hues. */
const uint8_t mark_colours[][3] = {
    {70, 70, 70}, {222, 230, 222}, {120, 180, 230}, {213, 50, 0}, {255, 255, 255}};

static int row_height(const ascq_output_verdict *output)
{
    return output->map_rows ? (int)max_size(ROW_HEIGHT, LOWEST_PANEL / (size_t)output->map_rows)
                            : 0;
}

static int panel_height(const ascq_output_verdict *output)
{
    return output->map_rows * row_height(output);
}

/* A line of background parts the ranks, where that leaves their rows to be seen. */
static void draw_panel(const ascq_output_verdict *output, int ranks, uint8_t *pixels)
{
    const int height = panel_height(output);
    for (int y = 0; y < height && output->map_columns; y++) {
        if (y && ranks <= output->map_rows && y * ranks / height != (y - 1) * ranks / height)
            continue;
        for (int x = 0; x < PANEL_WIDTH; x++)
            pixels[y * WIDTH + x] =
                output->map[y / row_height(output)][x * output->map_columns / PANEL_WIDTH];
    }
}

/* To free(); NULL if memory is short. */
static uint8_t *encode_png(const uint8_t *pixels, int width, int height, int stride, size_t *bytes)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = COUNT_OF(mark_colours)};
    *bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *png = malloc(*bytes);
    if (png && png_image_write_to_memory(&image, png, bytes, 0, pixels, stride, mark_colours))
        return png;
    free(png);
    return NULL;
}

uint8_t *map_png(const ascq_output_verdict *output, size_t *bytes)
{
    return encode_png((const uint8_t *)output->map, output->map_columns, output->map_rows,
                      ASCQ_MAP_SIDE, bytes);
}

ascq_status write_picture(const ascq_verdict *verdict, const char *file, ascq_error *error)
{
    int height = MARGIN;
    for (int i = 0; i < verdict->output_count; i++)
        height += panel_height(&verdict->outputs[i]) + MARGIN;
    uint8_t *pixels = malloc((size_t)WIDTH * (size_t)height);
    if (!pixels)
        return fail(error, ASCQ_NO_MEMORY, "out of memory for %s", file);

    memset(pixels, BACKGROUND, (size_t)WIDTH * (size_t)height);
    for (int i = 0, top = MARGIN; i < verdict->output_count; i++) {
        draw_panel(&verdict->outputs[i], verdict->ranks, pixels + top * WIDTH + MARGIN);
        top += panel_height(&verdict->outputs[i]) + MARGIN;
    }
    size_t bytes = 0;
    uint8_t *png = encode_png(pixels, WIDTH, height, WIDTH, &bytes);
    const ascq_status status = png ? write_report(REPORT_PICTURE, file, png, bytes, error)
                                   : fail(error, ASCQ_NO_MEMORY, "out of memory for %s", file);
    free(png);
    free(pixels);
    return status;
}
