#include "options/installation.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"

/* Where the package may be, as seen from the command's folder. */
static const char *const places[] = {
    "python/jobgauge",                      /* a build */
    "../lib*/python3*/*-packages/jobgauge", /* pip */
    "../jobgauge",                          /* pip --target */
    "../../jobgauge",                       /* the package's own copy of the command */
    "../lib*/jobgauge/python/jobgauge",     /* make install */
    "../lib/*/jobgauge/python/jobgauge",
};

static bool find_in(const char *folder, const char *place, char *found)
{
    JG_AUTO_BUFFER pattern = {0};
    for (const char *at = folder; *at; at++)
        jg_buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    jg_buffer_printf(&pattern, "/%s/_boot", place);
    glob_t paths;
    bool exists = glob(jg_buffer_text(&pattern), 0, NULL, &paths) == 0;
    if (exists) {
        /* The last part may be a link, which must stay beside the extension. */
        *strrchr(paths.gl_pathv[0], '/') = '\0';
        exists = realpath(paths.gl_pathv[0], found) != NULL;
    }
    globfree(&paths);
    return exists;
}

int jg_installation_folder(char folder[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - 1);
    if (length < 0)
        return -errno;
    folder[length] = '\0';
    *strrchr(folder, '/') = '\0';
    return 0;
}

bool jg_installation_package(const char *folder, char package[PATH_MAX])
{
    for (size_t i = 0; i < JG_COUNT(places); i++) {
        if (find_in(folder, places[i], package))
            return true;
    }
    return false;
}
