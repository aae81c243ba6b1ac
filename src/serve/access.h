/* Who may use the collector. */
#ifndef JG_SERVE_ACCESS_H
#define JG_SERVE_ACCESS_H

#include "serve/request.h"

/* With an empty token, any program on this machine may, but no web page. Otherwise refuses. */
bool jg_access_check(struct jg_request *request, const struct jg_buffer *token);

#endif
