/* What a process's name tells of its program. */
#pragma once

#include "analysis/digest/digest.h"

enum jg_language {
    JG_OTHER_LANGUAGE,
    JG_PYTHON,
    JG_JAVA,
    JG_R,
};

enum jg_language jg_language_of(const char *name);
/* Of the job's processes of this name, or with "" of its largest process. */
enum jg_language jg_language_in(const struct jg_digest *digest, const char *name);
/* Compilers, linkers, sorters, compressors and stores. The shape of their memory is a leak's. */
bool jg_grows_by_design(const char *name);
