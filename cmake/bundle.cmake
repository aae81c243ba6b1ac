# A build that carries the libraries of `serve` and `push`, as `make wheel` asks for.
set(JOBGAUGE_BUNDLE "" CACHE PATH "A folder whose lib/ and licenses/ are installed too")
if(NOT JOBGAUGE_BUNDLE)
  return()
endif()

set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
set_target_properties(jobgauge-serve jobgauge-push PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/jobgauge")
# An RPATH comes before the LD_LIBRARY_PATH of a cluster's modules. But libraries inherit it, and
# the system's libcurl must not get our GnuTLS, so `push` has a RUNPATH.
target_link_options(jobgauge-serve PRIVATE -Wl,--disable-new-dtags)
target_link_options(jobgauge-push PRIVATE -Wl,--enable-new-dtags)
# libcurl loads the system's zlib anyway, and must not find half of ours.
find_library(shared_zlib libz.so REQUIRED)
target_link_libraries(jobgauge-push PRIVATE ${shared_zlib})

install(DIRECTORY ${JOBGAUGE_BUNDLE}/lib/ DESTINATION lib/jobgauge)
install(DIRECTORY ${JOBGAUGE_BUNDLE}/licenses TYPE DOC)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs dashboards examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(DIRECTORY tests/data/h200 DESTINATION ${CMAKE_INSTALL_DOCDIR}/tests/data) # the manual cites it
if(SKBUILD)
  install(DIRECTORY ${JOBGAUGE_BUNDLE}/lib/ DESTINATION jobgauge/lib/jobgauge COMPONENT wheel)
  install(DIRECTORY ${JOBGAUGE_BUNDLE}/licenses DESTINATION ${SKBUILD_METADATA_DIR} COMPONENT wheel)
endif()
