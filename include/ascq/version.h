/* The library's version. */
#ifndef ASCQ_VERSION_H
#define ASCQ_VERSION_H

#include "ascq/status.h"

#define ASCQ_VERSION "1.1.0"

/* The version of the library that is loaded, which may be later than ASCQ_VERSION. */
ASCQ_API const char *ascq_version(void);

#endif
