/* Authorises requests: by the token, or without one by the local user's uid. */
#pragma once

#include "serve/request.h"

/* With an empty token, the programs of our own user may, but no web page. `uid` is the client's, or
 * JG_UNKNOWN. Refuses the request if it returns false. */
bool jg_access_check(struct jg_request *request, const struct jg_buffer *token, int64_t uid);
