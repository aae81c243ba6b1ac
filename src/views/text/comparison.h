/* Two jobs side by side, overall, by phase and by line. */
#pragma once

#include "analysis/job/headlines.h"
#include "base/json.h"
#include "base/units.h"
#include "views/text/document.h"

void jg_view_comparison(struct jg_document *document, const struct jg_job *const pair[2]);
void jg_view_comparison_json(struct jg_json *json, const struct jg_job *const pair[2]);
