#include "cli/page_file.h"

#include <unistd.h>

#include "options/console.h"
#include "views/page/page.h"
#include "views/page/save.h"

int jg_check_html_option(const char *path, struct jg_error *error)
{
    if (strcmp(path, "-") == 0)
        return 0;
    if (path[0] == '-')
        return jg_refuse(error, "--html needs a file name, not '%.100s'", path);
    return jg_page_check_path(path, error);
}

int jg_deliver_page(struct jg_buffer *out, const struct jg_buffer *page, const char *path)
{
    bool is_printed = strcmp(path, "-") == 0;
    struct jg_error error;
    if (page->failed)
        return jg_complain("cannot make the page: out of memory");
    if (is_printed)
        jg_buffer_add(out, page->data, page->size);
    else if (jg_page_save(path, page, &error) < 0)
        return jg_complain("%s", error.text);
    if (jg_page_lack())
        jg_complain("warning: the page has no charts. %s", jg_page_lack());
    if (!is_printed && isatty(STDERR_FILENO))
        jg_complain("wrote %s", path);
    return 0;
}
