/* A summary for programs. docs/output.md lists the keys, which never change their meaning. */
#ifndef JG_VIEWS_JSON_H
#define JG_VIEWS_JSON_H

#include "analysis/summary/summary.h"
#include "base/json.h"

void jg_view_json(struct jg_json *json, const struct jg_summary *summary);

#endif
