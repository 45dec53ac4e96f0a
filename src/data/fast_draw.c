#include "data/draw_loops.h"

const draw_loops TUNED(draws) = {uniform_loop, normal_loop};
