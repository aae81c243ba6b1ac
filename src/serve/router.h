/* The HTTP API: a table that leads from a method and a path to a handler. */
#pragma once

#include "serve/routes.h"

/* Sets the request's `name`. If there is no such route, refuses and returns NULL. */
jg_answer *jg_route_find(struct jg_request *request, const char *method, const char *path);
