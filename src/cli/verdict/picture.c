/* The outputs' maps, one below another. */
#include "cli/verdict/report.h"

#include "cli/files/report_file.h"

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

/* By ascq_mark. They differ in lightness too, for readers who do not see hues. */
static const uint8_t palette[][3] = {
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

ascq_status write_picture(const ascq_verdict *verdict, const char *file, ascq_error *error)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = WIDTH,
                       .height = MARGIN,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = COUNT_OF(palette)};
    for (int i = 0; i < verdict->output_count; i++)
        image.height += (png_uint_32)panel_height(&verdict->outputs[i]) + MARGIN;
    const size_t area = (size_t)image.width * image.height;
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *pixels = malloc(area + bytes);
    if (!pixels)
        return fail(error, ASCQ_NO_MEMORY, "out of memory for %s", file);

    memset(pixels, BACKGROUND, area);
    for (int i = 0, top = MARGIN; i < verdict->output_count; i++) {
        draw_panel(&verdict->outputs[i], verdict->ranks, pixels + top * WIDTH + MARGIN);
        top += panel_height(&verdict->outputs[i]) + MARGIN;
    }
    const ascq_status status =
        png_image_write_to_memory(&image, pixels + area, &bytes, 0, pixels, 0, palette)
            ? write_report(REPORT_PICTURE, file, pixels + area, bytes, error)
            : refuse(error, "cannot draw %s: %s", file, image.message);
    free(pixels);
    return status;
}
