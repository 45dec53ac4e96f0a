/* The progress callback of the Python package. Python runs signal handlers only while it holds the
 * GIL, and taking the GIL from a busy thread costs milliseconds, so that is done rarely. */
#include "ascq/status.h"

#include <time.h>

static const double interval_seconds = 0.1;

typedef struct ascq_python_poller {
    bool (*should_go_on)(void);
    double due; /* 0 until the first report. */
} ascq_python_poller;

/* An ascq_progress whose context is an ascq_python_poller. */
ASCQ_API bool ascq_python_poll(void *context, double done)
{
    (void)done;
    ascq_python_poller *poller = context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (now < poller->due)
        return true;
    const bool go_on = poller->due == 0 || poller->should_go_on();
    /* After a refusal every later report asks again, and is refused again. */
    if (go_on)
        poller->due = now + interval_seconds;
    return go_on;
}
