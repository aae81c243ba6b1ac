/* The dashboard: the HTML page that a browser gets at /. */
#pragma once

#include "serve/request.h"

bool jg_dashboard_is_wanted(const struct jg_request *request, const char *method, const char *path);
/* Replaces the body of the reply, and leaves its status. */
void jg_dashboard_reply(struct jg_request *request, bool needs_token);
