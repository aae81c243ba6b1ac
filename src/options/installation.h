/* Where the rest of an installation is, as seen from the running program. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The folder of this program. Returns 0 or -errno. */
int jg_installation_folder(char folder[PATH_MAX]);
/* The folder of the Python package that was installed with the programs in `folder`, if any. */
bool jg_installation_package(const char *folder, char package[PATH_MAX]);
