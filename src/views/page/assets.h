/* The files of web/ and dygraphs, which web/bundle.cmake turns into C. */
#pragma once

extern const unsigned char jg_page_template[], jg_page_style[], jg_page_script[];
/* Both are empty in a build that did not find dygraphs. */
extern const unsigned char jg_page_dygraphs[], jg_page_dygraphs_licence[];
/* The hashes of both scripts, as sources of a Content-Security-Policy. */
extern const char jg_page_script_hashes[];
