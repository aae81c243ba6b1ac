/* The words and figures at the top of a page. */
#ifndef JG_VIEWS_PAGE_HEADLINE_H
#define JG_VIEWS_PAGE_HEADLINE_H

#include "analysis/job/job.h"
#include "base/json.h"

void jg_page_put_headline(struct jg_json *json, const struct jg_summary *summary);

#endif
