/* The allocation as JSON, the same in `report` and in `info`. */
#ifndef JG_VIEWS_ALLOCATION_H
#define JG_VIEWS_ALLOCATION_H

#include "base/json.h"
#include "recording/records.h"

void jg_view_allocation(struct jg_json *json, const struct jg_allocation *allocation);

#endif
