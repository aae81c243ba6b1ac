# The page, compiled into jg_views. It is read-only data, so a start that does not use it pays nothing.
find_path(JOBGAUGE_DYGRAPHS_DIR dygraph.min.js PATHS ENV JOBGAUGE_DYGRAPHS_DIR
          /usr/share/javascript/dygraphs NO_DEFAULT_PATH DOC "The folder that holds dygraph.min.js")

# In the order that they run in.
set(page_scripts dom format theme axis input plotter chart catalogue phases heat profile stacks
                 lines tree flame timeline table tables overview job jobs histogram runs
                 dashboard main)
list(TRANSFORM page_scripts REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/scripts/\\0.js")
set(page_styles base overview timeline code tables runs print)
list(TRANSFORM page_styles REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/styles/\\0.css")

set(dygraphs "")
set(dygraphs_licence "")
if(EXISTS "${JOBGAUGE_DYGRAPHS_DIR}/dygraph.min.js")
  set(dygraphs "${JOBGAUGE_DYGRAPHS_DIR}/dygraph.min.js")
  # Where Debian and the project's own archive keep it. The script names its licence in any case.
  foreach(place ../../doc/libjs-dygraphs/copyright ../LICENSE.txt LICENSE.txt)
    if(EXISTS "${JOBGAUGE_DYGRAPHS_DIR}/${place}")
      set(dygraphs_licence "${JOBGAUGE_DYGRAPHS_DIR}/${place}")
    endif()
  endforeach()
else()
  message(STATUS "Without libjs-dygraphs, pages have charts only if it is there at run time")
endif()

set(page_assets ${CMAKE_CURRENT_BINARY_DIR}/page_assets.c)
add_custom_command(
  OUTPUT ${page_assets}
  COMMAND ${CMAKE_COMMAND} "-Dtemplate=${CMAKE_CURRENT_LIST_DIR}/page.html"
          "-Dscript=${page_scripts}" "-Dstyle=${page_styles}" "-Ddygraphs=${dygraphs}"
          "-Ddygraphs_licence=${dygraphs_licence}" "-Doutput=${page_assets}"
          -P ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake ${CMAKE_CURRENT_LIST_DIR}/page.html
          ${page_scripts} ${page_styles} ${dygraphs} ${CMAKE_BINARY_DIR}/CMakeCache.txt
  VERBATIM)
target_sources(jg_views PRIVATE ${page_assets})
